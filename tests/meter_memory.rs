//! The memory that a meter takes on the calling thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tensorlog::SummaryWriter;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static HELD_BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system allocator, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        PEAK_BYTES.set(PEAK_BYTES.get().max(HELD_BYTES.get()));
        // SAFETY: the caller's promises are the system allocator's conditions.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.set(HELD_BYTES.get() - layout.size() as isize);
        // SAFETY: as above, and the pointer came from the system allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn recording_a_number_allocates_only_for_a_new_tag() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let meter = writer.meter();
    let allocations = |calls| {
        let before = ALLOCATIONS.get();
        for value in 0..calls {
            meter.mean("mean", value);
            meter.weighted_mean("weighted_mean", value, 2);
            meter.sum("sum", value);
            meter.min("min", value);
            meter.max("max", value);
            meter.last("last", value);
            meter.window("window", value, 3000);
            meter.rate("rate", value);
            drop(meter.time("time"));
        }
        ALLOCATIONS.get() - before
    };
    assert!(allocations(1) > 0);
    for step in 0..2 {
        assert_eq!(allocations(2000), 0);
        meter.dump(step).unwrap();
    }
}

#[test]
fn a_histogram_stays_within_its_memory() {
    let values: Vec<f32> = (0..1000).map(|index| (index as f32).sin()).collect();
    let meter = SummaryWriter::disabled().meter();
    let before = HELD_BYTES.get();
    PEAK_BYTES.set(before);
    // Enough to fill every level of the sketch, and then to thin it.
    (0..2200).for_each(|_| meter.histogram("values", &values));
    let peak = PEAK_BYTES.get() - before;
    assert!((64 << 10..128 << 10).contains(&peak), "{peak} bytes");
}
