//! Flush, sync and close: callers take a numbered ticket, and the flusher answers it.

use std::sync::MutexGuard;

use super::{Phase, Queue, State};
use crate::pipeline::Stats;
use crate::{Error, ErrorKind, Result};

/// How far accepted events must get. Each includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    Flush,
    Sync,
    Close,
}

/// All the tickets not yet answered, as one job.
#[derive(Clone, Copy)]
pub(in crate::pipeline) struct Request {
    ticket: u64,
    pub(in crate::pipeline) depth: Depth,
}

pub(in crate::pipeline) struct Answer {
    pub(in crate::pipeline) request: Request,
    pub(in crate::pipeline) result: Result<()>,
}

#[derive(Default)]
pub(super) struct Ledger {
    issued: u64,
    last_sync_issued: u64,
    answered: u64,
    /// The latest answers serve earlier tickets too, since they cover the same events and more.
    flush_error: Option<Error>,
    sync_error: Option<Error>,
}

impl Queue {
    /// Waits until all that has been accepted has gone as far as `depth`, or has failed to.
    pub(in crate::pipeline) fn settle(&self, depth: Depth) -> Result<()> {
        let mut state = self.lock();
        let ticket = self.ask(&mut state, depth);
        loop {
            let ledger = &state.requests;
            if let Phase::Stopped(result) = &state.phase {
                return result.clone();
            } else if depth == Depth::Flush && ledger.answered >= ticket {
                return ledger.flush_error.clone().map_or(Ok(()), Err);
            } else if depth == Depth::Sync && ledger.answered >= ticket {
                return ledger.sync_error.clone().map_or(Ok(()), Err);
            } else if let Some(stall) = self.stall_error() {
                self.report_stall(state);
                return Err(stall);
            }
            let waited;
            (state, waited) = self.wait(state);
            waited?;
        }
    }

    /// Like `settle`, for the last time: any event that is not in a file makes it an error.
    pub(in crate::pipeline) fn settle_finally(&self, depth: Depth) -> Result<()> {
        let result = self.settle(depth);
        let Stats { accepted, written, discarded, .. } = self.stats();
        let unwritten = |error: Error| {
            error.and(format_args!("{} of {accepted} events were not written", accepted - written))
        };
        match result {
            Ok(()) if discarded == 0 => Ok(()),
            Ok(()) => {
                let message = format_args!("{discarded} of {accepted} events were discarded");
                Err(Error::new(ErrorKind::Io, message).at_path(&self.dir))
            }
            Err(error) if accepted > written => Err(unwritten(error)),
            Err(error) => Err(error),
        }
    }

    pub(super) fn ask(&self, state: &mut MutexGuard<'_, State>, depth: Depth) -> u64 {
        if depth == Depth::Close && matches!(state.phase, Phase::Open) {
            self.seal_locked(state);
            state.phase = Phase::Closing;
            self.changed.notify_all();
        }
        let ledger = &mut state.requests;
        ledger.issued += 1;
        if depth >= Depth::Sync {
            ledger.last_sync_issued = ledger.issued;
        }
        // A full bell has been rung already.
        self.bell.try_send(()).ok();
        ledger.issued
    }

    pub(in crate::pipeline) fn request(&self) -> Option<Request> {
        let state = self.lock();
        let ledger = &state.requests;
        let depth = match state.phase {
            Phase::Open if ledger.last_sync_issued > ledger.answered => Depth::Sync,
            Phase::Open if ledger.issued > ledger.answered => Depth::Flush,
            Phase::Open | Phase::Stopped(_) => return None,
            Phase::Closing => Depth::Close,
        };
        Some(Request { ticket: ledger.issued, depth })
    }

    pub(in crate::pipeline) fn answer(&self, Answer { request, result }: Answer) {
        if request.depth == Depth::Close {
            return self.stop(result);
        }
        let mut state = self.lock();
        let ledger = &mut state.requests;
        // A call from `on_error` may have had a later ticket answered first.
        if request.ticket > ledger.answered {
            ledger.answered = request.ticket;
            ledger.flush_error = result.err();
            if request.depth == Depth::Sync {
                ledger.sync_error.clone_from(&ledger.flush_error);
            }
            self.changed.notify_all();
        }
    }

    /// Ends the queue's life and wakes every waiter. The first result stands.
    pub(in crate::pipeline) fn stop(&self, result: Result<()>) {
        let mut state = self.lock();
        if !matches!(state.phase, Phase::Stopped(_)) {
            self.seal_locked(&mut state);
            state.phase = Phase::Stopped(result);
            state.pool.trim(0);
            self.changed.notify_all();
        }
    }

    pub(in crate::pipeline) fn is_stopped(&self) -> bool {
        matches!(self.lock().phase, Phase::Stopped(_))
    }
}
