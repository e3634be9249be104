//! What callers and the flusher share: the open batch, the channel and the books.
//!
//! One lock guards it all. Batches are sent with the lock held, so the file is in call order.
//! Neither I/O nor the user's code ever runs under it.

mod admit;
mod request;
mod wait;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use crossbeam_channel::{Receiver, Sender, bounded};

pub(super) use request::{Answer, Depth};
pub(super) use wait::Pump;

use super::batch::Batch;
use super::clock::Clock;
use super::pool::Pool;
use super::pulse::Pulse;
use super::{Config, Stats};
use crate::{Error, ErrorKind, Result};

pub(super) struct Queue {
    state: Mutex<State>,
    /// Signalled whenever the flusher has changed the state.
    changed: Condvar,
    batches: Sender<Batch>,
    /// Wakes the flusher to look at the state.
    bell: Sender<()>,
    pump: OnceLock<Weak<dyn Pump>>,
    budget: usize,
    pub(super) config: Config,
    pub(super) pulse: Pulse,
    /// The root run's directory.
    pub(super) dir: PathBuf,
}

/// The flusher's ends of the channels.
pub(super) struct Inbox {
    pub(super) batches: Receiver<Batch>,
    pub(super) bell: Receiver<()>,
}

struct State {
    /// Has capacity only while it holds events, and only in `Phase::Open`. So a caller who finds
    /// room in it has nothing else to check.
    open: Batch,
    clock: Clock,
    pool: Pool,
    phase: Phase,
    /// The footprint of the batches that are sealed and not yet recycled.
    sealed_bytes: usize,
    sealed_events: u64,
    /// Events that `Stall::Discard` dropped.
    dropped_events: u64,
    /// A caller is waiting for room, and others must not take it.
    room_is_claimed: bool,
    stall_is_reported: bool,
    progress: Progress,
    requests: request::Ledger,
    /// Directories of runs that the flusher has yet to hear of, in the order of their ids.
    new_runs: Vec<PathBuf>,
}

enum Phase {
    Open,
    Closing,
    /// The flusher has ended, with this result.
    Stopped(Result<()>),
}

/// The flusher's side of the books.
#[derive(Default)]
pub(super) struct Progress {
    /// Encoded, and not yet written.
    pub(super) held_bytes: usize,
    /// Set aside for runs that are failing.
    pub(super) backlog_bytes: usize,
    pub(super) written_events: u64,
    pub(super) lost_events: u64,
    /// Why the last attempt to write failed.
    pub(super) fault: Option<Error>,
}

impl Queue {
    pub(super) fn new(dir: PathBuf, config: Config) -> (Self, Inbox) {
        let budget = config.budget();
        let pool = Pool::new(budget);
        // The budget admits no more batches than this, so a send never finds the channel full.
        let (batches, batches_in) = bounded(budget / pool.batch_bytes() + 1);
        let (bell, bell_in) = bounded(1);
        let state = State {
            open: Batch::default(),
            clock: Clock::new(),
            pool,
            phase: Phase::Open,
            sealed_bytes: 0,
            sealed_events: 0,
            dropped_events: 0,
            room_is_claimed: false,
            stall_is_reported: false,
            progress: Progress::default(),
            requests: request::Ledger::default(),
            new_runs: Vec::new(),
        };
        let queue = Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            batches,
            bell,
            pump: OnceLock::new(),
            budget,
            config,
            pulse: Pulse::new(),
            dir,
        };
        (queue, Inbox { batches: batches_in, bell: bell_in })
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn stats(&self) -> Stats {
        self.lock().stats()
    }

    pub(super) fn check_open(&self) -> Result<()> {
        self.check_phase(&self.lock())
    }

    fn check_phase(&self, state: &State) -> Result<()> {
        match &state.phase {
            Phase::Open => Ok(()),
            Phase::Stopped(Err(error)) if error.kind() == ErrorKind::Internal => Err(error.clone()),
            _ => Err(Error::new(ErrorKind::Closed, "the writer is closed").at_path(&self.dir)),
        }
    }

    /// Tells the user. A callback that panics has had its say, through the panic hook.
    pub(super) fn report(&self, error: &Error) {
        catch_unwind(AssertUnwindSafe(|| (self.config.on_error)(error))).ok();
    }

    pub(super) fn announce_run(&self, dir: PathBuf) {
        self.lock().new_runs.push(dir);
    }

    pub(super) fn take_new_runs(&self) -> Vec<PathBuf> {
        std::mem::take(&mut self.lock().new_runs)
    }

    /// Sends the open batch, and says how many batches now hold all that has been accepted.
    pub(super) fn seal(&self) -> usize {
        let mut state = self.lock();
        self.seal_locked(&mut state);
        self.batches.len()
    }

    fn seal_locked(&self, state: &mut State) {
        if state.open.len() > 0 {
            let batch = std::mem::take(&mut state.open);
            state.sealed_bytes += batch.footprint();
            state.sealed_events += batch.len() as u64;
            // Fails only if the flusher has panicked, which is reported with what it left.
            self.batches.try_send(batch).ok();
        }
    }

    /// Takes `footprint` off the sealed bytes, and an emptied batch back if there is one.
    pub(super) fn recycle(&self, batch: Option<Batch>, footprint: usize, progress: Progress) {
        let mut state = self.lock();
        state.sealed_bytes -= footprint;
        if let Some(batch) = batch {
            state.pool.put(batch);
        }
        self.publish_locked(state, progress);
    }

    pub(super) fn publish(&self, progress: Progress) {
        self.publish_locked(self.lock(), progress);
    }

    fn publish_locked(&self, mut state: MutexGuard<'_, State>, progress: Progress) {
        state.progress = progress;
        state.stall_is_reported = false;
        drop(state);
        self.changed.notify_all();
    }
}

impl State {
    fn stats(&self) -> Stats {
        let Progress { held_bytes, backlog_bytes, .. } = self.progress;
        Stats {
            accepted: self.sealed_events + self.open.len() as u64 + self.dropped_events,
            written: self.progress.written_events,
            discarded: self.dropped_events + self.progress.lost_events,
            buffered_bytes: self.open.used_bytes() + self.sealed_bytes + backlog_bytes + held_bytes,
        }
    }
}
