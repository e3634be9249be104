//! Lets other threads see that the flusher is stuck.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const RESTING: u64 = u64::MAX;

pub(super) struct Pulse {
    epoch: Instant,
    /// When the flusher entered the call that it is in, in microseconds from `epoch`.
    busy_since: AtomicU64,
}

impl Pulse {
    pub(super) fn new() -> Self {
        Self { epoch: Instant::now(), busy_since: AtomicU64::new(RESTING) }
    }

    /// Runs something that might never return: a call to the store, or the user's callback.
    pub(super) fn watch<T>(&self, call: impl FnOnce() -> T) -> T {
        let now = || self.epoch.elapsed().as_micros() as u64;
        let is_nested = self.busy_since.swap(now(), Relaxed) != RESTING;
        let result = call();
        // A callback that has flushed has made progress, but may still never return.
        self.busy_since.store(if is_nested { now() } else { RESTING }, Relaxed);
        result
    }

    /// How long the current watched call has taken, or zero.
    pub(super) fn stuck_for(&self) -> Duration {
        let since = Duration::from_micros(self.busy_since.load(Relaxed));
        self.epoch.elapsed().saturating_sub(since)
    }
}
