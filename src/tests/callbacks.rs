//! What `on_error` may do.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use super::scripted::{DEADLINE, Fault, NEVER, Scripted, eventually};
use crate::{Builder, Result, Stall, SummaryWriter};

const STALL_TIMEOUT: Duration = Duration::from_millis(300);

/// Opens a writer whose first report calls `action` with the handle that is put in the slot.
fn open_with_slot(
    store: &Scripted,
    builder: Builder,
    action: impl Fn(SummaryWriter) + Send + Sync + 'static,
) -> Arc<Mutex<Option<SummaryWriter>>> {
    let slot = Arc::new(Mutex::new(None));
    let callback_slot = slot.clone();
    let builder = builder.on_error(move |_| {
        let writer = callback_slot.lock().unwrap().take();
        writer.into_iter().for_each(&action);
    });
    *slot.lock().unwrap() = Some(store.open(builder));
    slot
}

fn cause_a_warning(writer: &SummaryWriter, tag: &str) {
    [1, 0].into_iter().for_each(|step| writer.add_scalar(tag, step, step).unwrap());
}

/// Runs `action` inside `on_error`, with the writer's only handle.
fn inside_on_error(action: fn(SummaryWriter) -> Result<()>) -> Scripted {
    let (store, (done, outcome)) = (Scripted::default(), mpsc::channel());
    let builder = store.builder().buffer_bytes(0).stall_timeout(NEVER);
    let slot = open_with_slot(&store, builder, move |writer| done.send(action(writer)).unwrap());
    cause_a_warning(slot.lock().unwrap().as_ref().unwrap(), "warned");
    outcome.recv_timeout(DEADLINE).unwrap().unwrap();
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
fn it_can_log_while_a_caller_is_waiting_for_room() {
    let (store, (done, outcome)) = (Scripted::default(), mpsc::channel());
    let builder = store.builder().buffer_bytes(0).when_stalled(Stall::Wait);
    let callback_store = store.clone();
    let slot = open_with_slot(&store, builder.stall_timeout(STALL_TIMEOUT), move |writer| {
        callback_store.heal();
        done.send(writer.add_scalar("stalls", 1, 1)).unwrap();
    });
    let writer = slot.lock().unwrap().clone().unwrap();
    store.fail_after(0, Fault::Hang);
    log_more_than_the_buffer(&writer).unwrap();
    outcome.recv_timeout(DEADLINE).unwrap().unwrap();
    eventually(|| writer.flush().is_ok());
    assert_eq!((store.steps("", "stalls"), store.steps("", "x").len()), (vec![1], 1000));
}

#[test]
fn one_that_hangs_holds_up_no_call_and_no_event() {
    let (store, (signal, signals)) = (Scripted::default(), mpsc::sync_channel(0));
    let builder = store.builder().buffer_bytes(0).stall_timeout(Duration::from_secs(2));
    let slot = open_with_slot(&store, builder, move |writer| {
        signal.send(writer.flush()).unwrap();
        // Blocks until the test has ended.
        signal.send(Ok(())).ok();
    });
    let writer = slot.lock().unwrap().clone().unwrap();
    cause_a_warning(&writer, "warned");
    signals.recv_timeout(DEADLINE).unwrap().unwrap();

    cause_a_warning(&writer, "again");
    log_more_than_the_buffer(&writer).unwrap();
    // Only the first of these waits for the callback. Otherwise they would take over an hour.
    (0..2000).for_each(|_| writer.flush().unwrap());
    writer.close().unwrap();
    assert_eq!(store.steps("", "x"), Vec::from_iter(0..1000));
}

#[test]
fn the_writer_carries_on_if_it_panics() {
    let store = Scripted::default();
    let writer = store.open(store.builder().on_error(|_| panic!("on purpose")));
    cause_a_warning(&writer, "warned");
    writer.flush().unwrap();
    writer.add_scalar("x", 1, 1).unwrap();
    writer.close().unwrap();
    assert_eq!(store.steps("", "x"), [1]);
}
