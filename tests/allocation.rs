//! What the calling thread allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tensorlog::{Mesh, SummaryWriter, Tag, Tensor};

thread_local! {
    static ALLOCATED_BYTES: Cell<usize> = const { Cell::new(0) };
    static FREED_BYTES: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.set(ALLOCATED_BYTES.get() + layout.size());
        // SAFETY: the caller's promises are the system allocator's conditions.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED_BYTES.set(FREED_BYTES.get() + layout.size());
        // SAFETY: as above, and the pointer came from the system allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn bytes_allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED_BYTES.get();
    work();
    ALLOCATED_BYTES.get() - before
}

#[test]
fn add_scalar_allocates_nothing_even_with_a_full_buffer() {
    assert_eq!(bytes_allocated_by(|| drop(std::hint::black_box(Box::new(7_u8)))), 1);
    for buffer_bytes in [64 << 20, 64 << 10] {
        let dir = tempfile::tempdir().unwrap();
        let writer = SummaryWriter::builder(&dir).buffer_bytes(buffer_bytes).build().unwrap();
        let bytes = bytes_allocated_by(|| {
            for step in 0..200_000 {
                writer.add_scalar("train/loss", 0.5, step).unwrap();
                writer.add_scalar(Tag::new("lr").description("cosine"), 0.1, step).unwrap();
            }
        });
        assert_eq!(bytes, 0);
    }
}

#[test]
fn the_buffer_counts_all_the_memory_that_events_hold() {
    let kinds: [fn(&SummaryWriter) -> tensorlog::Result<()>; 4] = [
        |writer| writer.add_text("t", "short", 0),
        |writer| writer.add_mesh("m", Mesh::new(&[[0.0; 3]]).colors(&[[0; 3]]), 0),
        |writer| writer.add_tensor("s", Tensor::strings(&["a"; 1000], [1000]), 0),
        |writer| writer.add_histogram("h", &[1, 2, 3], 0),
    ];
    for add in kinds {
        let dir = tempfile::tempdir().unwrap();
        let writer = SummaryWriter::builder(&dir).flush_interval(std::time::Duration::MAX);
        let (writer, freed) = (writer.build().unwrap(), FREED_BYTES.get());
        let allocated = bytes_allocated_by(|| (0..20).for_each(|_| add(&writer).unwrap()));
        let held = allocated - (FREED_BYTES.get() - freed);
        assert!(held <= writer.stats().buffered_bytes(), "{held} bytes, {:?}", writer.stats());
    }
}

#[test]
fn add_histogram_does_not_copy_a_large_input() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let values: Vec<f64> = (0..3_000_000).map(|index| f64::from(index % 1000).powi(5)).collect();
    let bytes = bytes_allocated_by(|| writer.add_histogram("w", &values, 0).unwrap());
    assert!(bytes < size_of_val(&values[..]) / 6, "{bytes} bytes");
}

#[test]
fn a_disabled_writer_allocates_nothing() {
    let writer = SummaryWriter::disabled();
    let bytes = bytes_allocated_by(|| {
        writer.add_histogram("w", &[1_u64; 1000], 0).unwrap();
        writer.add_metrics([("a", 1), ("", 2)], 0).unwrap();
        writer.sub_run("eval").unwrap().add_text("t", "text", 0).unwrap();
    });
    assert_eq!(bytes, 0);
}
