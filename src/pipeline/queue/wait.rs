//! Waiting for the flusher without ever hanging: not on a dead disk, and not on the flusher itself.

use std::cell::Cell;
use std::io;
use std::sync::{MutexGuard, PoisonError, Weak};

use super::{Queue, State};
use crate::{Error, ErrorKind, Result};

thread_local! {
    /// The queue that this thread flushes. Having no destructor, it can be read at exit.
    static FLUSHING: Cell<*const Queue> = const { Cell::new(std::ptr::null()) };
}

/// Does a round of the flusher's work, for a call from `on_error` that would otherwise wait on
/// its own thread.
pub(in crate::pipeline) trait Pump: Send + Sync {
    /// Returns `false` if the flusher is part-way through a round, as it is in a panic hook.
    fn pump(&self) -> bool;
}

impl Queue {
    /// Declares the current thread to be this queue's flusher.
    pub(in crate::pipeline) fn attach(&self, pump: Weak<dyn Pump>) {
        self.pump.get_or_init(|| pump);
        FLUSHING.set(self);
    }

    pub(in crate::pipeline) fn is_on_flusher(&self) -> bool {
        std::ptr::eq(FLUSHING.get(), self)
    }

    /// Returns when the state may have changed, or the flusher may have come to count as stalled.
    pub(super) fn wait<'a>(
        &'a self,
        state: MutexGuard<'a, State>,
    ) -> (MutexGuard<'a, State>, Result<()>) {
        if self.is_on_flusher() {
            drop(state);
            let pumped = self.pump.get().and_then(Weak::upgrade).is_some_and(|pump| pump.pump());
            let dead = || Error::new(ErrorKind::Internal, "the flusher has panicked");
            return (self.lock(), pumped.then_some(()).ok_or_else(dead));
        }
        let patience = self.config.patience();
        let timeout = match patience.checked_sub(self.pulse.stuck_for()) {
            Some(rest) => rest,
            None if state.stall_is_reported => patience,
            None => return (state, Ok(())),
        };
        let waited = self.changed.wait_timeout(state, timeout);
        (waited.unwrap_or_else(PoisonError::into_inner).0, Ok(()))
    }

    /// An error if the flusher has been stuck in one call for the whole stall timeout.
    pub(super) fn stall_error(&self) -> Option<Error> {
        let patience = self.config.patience();
        (self.pulse.stuck_for() > patience && !self.is_on_flusher()).then(|| {
            let cause = format!("no progress for {patience:?}");
            Error::io("write", &self.dir, io::Error::new(io::ErrorKind::TimedOut, cause))
        })
    }

    pub(super) fn unreported_stall(&self, state: &State) -> Option<Error> {
        self.stall_error().filter(|_| !state.stall_is_reported)
    }

    /// A stuck flusher cannot report itself, so the first thread to notice does.
    pub(super) fn report_stall(&self, mut state: MutexGuard<'_, State>) {
        if let Some(error) = self.unreported_stall(&state) {
            state.stall_is_reported = true;
            drop(state);
            self.report(&error);
        }
    }
}
