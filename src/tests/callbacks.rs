//! What `on_error` may do.

use std::sync::{Arc, Mutex, mpsc};

use super::scripted::{NEVER, Scripted};
use crate::{Result, SummaryWriter};

/// Runs `action` inside `on_error`, with the writer's only handle.
fn inside_on_error(action: fn(SummaryWriter) -> Result<()>) -> Scripted {
    let store = Scripted::default();
    let slot = Arc::new(Mutex::new(None));
    let (done, outcome) = mpsc::channel();
    let callback_slot = slot.clone();
    let builder = store.builder().buffer_bytes(0).stall_timeout(NEVER).on_error(move |_| {
        let writer = callback_slot.lock().unwrap().take().unwrap();
        done.send(action(writer)).unwrap();
    });
    {
        let mut slot = slot.lock().unwrap();
        let writer = slot.insert(store.open(builder));
        writer.add_histogram("warned", &[f32::NAN], 0).unwrap();
    }
    outcome.recv().unwrap().unwrap();
    store
}

fn log_more_than_the_buffer(writer: &SummaryWriter) -> Result<()> {
    (0..1000).try_for_each(|step| writer.add_scalar("x", step, step))
}

#[test]
fn blocking_calls_work_from_inside_it() {
    let actions: [fn(SummaryWriter) -> Result<()>; 3] = [
        |writer| log_more_than_the_buffer(&writer).and(writer.flush()).and(writer.sync()),
        |writer| log_more_than_the_buffer(&writer).and(writer.close()).and(writer.close()),
        // Drops the last handle.
        |writer| log_more_than_the_buffer(&writer),
    ];
    for action in actions {
        assert_eq!(inside_on_error(action).steps("", "x"), Vec::from_iter(0..1000));
    }
}

#[test]
fn the_writer_carries_on_if_it_panics() {
    let store = Scripted::default();
    let writer = store.open(store.builder().on_error(|_| panic!("on purpose")));
    writer.add_histogram("warned", &[f32::NAN], 0).unwrap();
    writer.flush().unwrap();
    writer.add_scalar("x", 1, 1).unwrap();
    writer.close().unwrap();
    assert_eq!(store.steps("", "x"), [1]);
}
