//! Tells storage that hangs from storage that is slow. A thread that hangs cannot say so itself.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Store;
use crate::Error;

/// One side makes its calls to storage through [`watch`](Self::watch). The other side asks
/// [`error`](Self::error) every [`poll_interval`](Self::poll_interval) while it waits.
pub(crate) struct StallDetector {
    store: Arc<dyn Store>,
    stall_timeout: Duration,
    started: AtomicU64,
    finished: AtomicU64,
    last_poll: Mutex<Poll>,
}

struct Poll {
    time: Instant,
    /// The calls that had finished, and the bytes that had been moved.
    progress: (u64, u64),
    /// How long callers have waited since the progress changed.
    waited: Duration,
}

impl StallDetector {
    pub(crate) fn new(store: Arc<dyn Store>, stall_timeout: Duration) -> Self {
        let poll = Poll { time: Instant::now(), progress: (0, 0), waited: Duration::ZERO };
        let (started, finished) = Default::default();
        Self { store, stall_timeout, started, finished, last_poll: Mutex::new(poll) }
    }

    pub(crate) fn watch<T>(&self, call: impl FnOnce() -> T) -> T {
        self.started.fetch_add(1, Relaxed);
        let result = call();
        self.finished.fetch_add(1, Relaxed);
        result
    }

    pub(crate) fn is_in_a_call(&self) -> bool {
        self.finished.load(Relaxed) != self.started.load(Relaxed)
    }

    pub(crate) fn poll_interval(&self) -> Duration {
        (self.stall_timeout / 8).min(Duration::from_millis(100))
    }

    /// An error if storage has made no progress for the whole `stall_timeout`.
    pub(crate) fn error(&self, dir: &Path) -> Option<Error> {
        let mut last = self.last_poll.lock().unwrap_or_else(PoisonError::into_inner);
        let (time, progress) =
            (Instant::now(), (self.finished.load(Relaxed), self.store.bytes_moved()));
        // A longer gap between polls means that nobody waited, or that the process was stopped.
        let gap = (time - last.time).min(2 * self.poll_interval());
        let is_stuck = self.is_in_a_call() && progress == last.progress;
        let waited = if is_stuck { last.waited + gap } else { Duration::ZERO };
        *last = Poll { time, progress, waited };
        (waited > self.stall_timeout).then(|| {
            let cause = format!("no progress for {:?}", self.stall_timeout);
            Error::io("write", dir, io::Error::new(io::ErrorKind::TimedOut, cause))
        })
    }
}
