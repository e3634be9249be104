//! What `on_error` may do.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::scripted::{Fault, NEVER, Scripted};
use crate::{Result, Stall, SummaryWriter};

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
fn it_can_log_from_a_caller_that_is_waiting_for_room() {
    let store = Scripted::default();
    let slot = Arc::new(Mutex::new(None::<SummaryWriter>));
    let (callback_slot, callback_store) = (slot.clone(), store.clone());
    let builder = store.builder().buffer_bytes(0).when_stalled(Stall::Wait).on_error(move |_| {
        if let Some(writer) = callback_slot.lock().unwrap().take() {
            callback_store.heal();
            writer.add_scalar("stalls", 1, 1).unwrap();
        }
    });
    let writer = store.open(builder.stall_timeout(Duration::from_millis(300)));
    *slot.lock().unwrap() = Some(writer.clone());
    store.fail_after(0, Fault::Hang);
    log_more_than_the_buffer(&writer).unwrap();
    while writer.flush().is_err() {}
    assert_eq!((store.steps("", "stalls"), store.steps("", "x").len()), (vec![1], 1000));
}

#[test]
fn one_that_flushes_and_then_hangs_counts_as_a_stall() {
    let store = Scripted::default();
    let slot = Arc::new(Mutex::new(None::<SummaryWriter>));
    let (callback_slot, (signal, signals)) = (slot.clone(), mpsc::sync_channel(0));
    let builder = store.builder().stall_timeout(Duration::from_millis(300)).on_error(move |_| {
        let writer = callback_slot.lock().unwrap().take();
        if let Some(writer) = writer {
            signal.send(writer.flush()).unwrap();
            // Blocks until the test has ended.
            signal.send(Ok(())).ok();
        }
    });
    let writer = store.open(builder);
    slot.lock().unwrap().insert(writer.clone()).add_histogram("warned", &[f32::NAN], 0).unwrap();
    signals.recv().unwrap().unwrap();
    assert!(writer.flush().unwrap_err().to_string().ends_with("no progress for 300ms"));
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
