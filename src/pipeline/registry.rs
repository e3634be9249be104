//! The process's open writers, so that `flush_all` and the exit hook can flush them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::queue::{Level, Queue};
use crate::Result;
use crate::process::PerProcess;

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static QUEUES: PerProcess<Vec<Arc<Queue>>> = PerProcess::new();

pub(super) fn add(queue: &Arc<Queue>) {
    QUEUES.lock().push(queue.clone());
    if IS_EXITING.load(Relaxed) {
        queue.flush_each_call();
    }
}

pub(super) fn remove(queue: &Arc<Queue>) {
    QUEUES.lock().retain(|other| !Arc::ptr_eq(other, queue));
}

/// Flushes every open writer in the process.
///
/// This is for code that has no handle: a panic hook in a program that aborts on panic, or a
/// Ctrl-C handler that runs on a thread. It takes locks, so it is not for a raw signal handler.
///
/// # Errors
///
/// Every writer is tried, and the first error is returned.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let writer = tensorlog::SummaryWriter::new(&dir)?;
/// writer.add_scalar("loss", 0.25, 1)?;
///
/// tensorlog::flush_all()?;
/// assert_eq!(writer.stats().written(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn flush_all() -> Result<()> {
    let queues = QUEUES.lock().clone();
    Queue::flush_together(&queues, Level::Flush, |_, result| result)
}

/// Syncs rather than closes, since other threads and exit handlers may still log.
pub(super) extern "C" fn at_exit() {
    IS_EXITING.store(true, Relaxed);
    let queues = QUEUES.lock().clone();
    queues.iter().for_each(|queue| queue.flush_each_call());
    _ = Queue::flush_together(&queues, Level::Sync, |queue, result| {
        queue.count_losses(result).inspect_err(|error| queue.reporter.report(error.clone()))
    });
}
