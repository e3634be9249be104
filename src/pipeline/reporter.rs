//! Calls `on_error` on a thread of its own, so that nothing depends on what the callback does.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::worker::{Job, Worker};
use crate::{Error, ErrorKind};

/// While the callback is this far behind, warnings are dropped so that they cannot use up memory.
const MAX_WAITING_REPORTS: u64 = 100_000;

thread_local! {
    /// This has no destructor, so it can be read while the process exits.
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Reporter {
    on_error: Arc<dyn Fn(&Error) + Send + Sync>,
    state: Mutex<State>,
    delivered: Condvar,
}

struct State {
    worker: Worker,
    /// Reports for which no thread could be started. The next caller who waits delivers them.
    unqueued: Vec<Job>,
    queued: u64,
    delivered: u64,
    /// A caller has already waited in vain for the report that is being delivered.
    is_blocked: bool,
}

impl Reporter {
    pub(super) fn new(on_error: Arc<dyn Fn(&Error) + Send + Sync>) -> Arc<Self> {
        let worker = Worker::new("tensorlog-report");
        let state =
            State { worker, unqueued: Vec::new(), queued: 0, delivered: 0, is_blocked: false };
        Arc::new(Self { on_error, state: Mutex::new(state), delivered: Condvar::new() })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn report(self: &Arc<Self>, error: Error) {
        let (reporter, mut state) = (self.clone(), self.lock());
        let is_behind = state.queued - state.delivered >= MAX_WAITING_REPORTS;
        if is_behind && error.kind() == ErrorKind::Warning {
            return;
        }
        state.queued += 1;
        let unqueued = state.worker.queue(move || reporter.deliver(&error));
        state.unqueued.extend(unqueued);
    }

    fn deliver(&self, error: &Error) {
        IS_IN_CALLBACK.set(true);
        // A panic in the callback is ignored: the panic hook has already printed it.
        catch_unwind(AssertUnwindSafe(|| (self.on_error)(error))).ok();
        IS_IN_CALLBACK.set(false);
        let mut state = self.lock();
        (state.delivered, state.is_blocked) = (state.delivered + 1, false);
        self.delivered.notify_all();
    }

    /// Waits until the reports made so far are delivered, or `timeout` has passed.
    pub(super) fn wait(&self, timeout: Duration) {
        if IS_IN_CALLBACK.get() {
            return;
        }
        let unqueued = std::mem::take(&mut self.lock().unqueued);
        unqueued.into_iter().for_each(|job| job());
        let state = self.lock();
        let queued = state.queued;
        let is_awaited = |state: &mut State| state.delivered < queued && !state.is_blocked;
        let waited = self.delivered.wait_timeout_while(state, timeout, is_awaited);
        let (mut state, timeout) = waited.unwrap_or_else(PoisonError::into_inner);
        state.is_blocked |= timeout.timed_out();
    }

    /// Ends the thread, and waits for that if it is idle. A later report starts another.
    pub(super) fn stop(&self) {
        let mut state = self.lock();
        let is_idle = state.delivered == state.queued;
        let mut worker = std::mem::replace(&mut state.worker, Worker::new("tensorlog-report"));
        drop(state);
        worker.stop(is_idle);
    }
}
