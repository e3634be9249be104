//! What callers and the flusher share: the open batch, the channel and the counts.
//!
//! One lock guards it all. Commands are sent with the lock held, so they arrive in call order.
//! Neither I/O nor the user's code ever runs under it.

mod admit;
mod flush;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

pub(super) use flush::Flush;
pub(crate) use flush::Level;

use super::batch::{Batch, RunId, Series};
use super::budget::{Budget, Usage};
use super::pool::Pool;
use super::reporter::Reporter;
use super::{Config, Stats};
use crate::clock::Clock;
use crate::store::StallDetector;
use crate::{Error, ErrorKind, Result};

/// Enough for the default buffer. An unbounded channel would make callers allocate.
const CHANNEL_CAPACITY: usize = 256;

pub(super) enum Command {
    /// A batch, and when it was sent.
    Batch(Batch, Instant),
    Flush(Flush),
}

pub(crate) struct Queue {
    state: Mutex<State>,
    /// Signalled whenever the flusher has published something.
    changed: Condvar,
    sender: Sender<Command>,
    pub(super) receiver: Receiver<Command>,
    pub(super) budget: Budget,
    pub(super) config: Config,
    pub(super) stall: Arc<StallDetector>,
    pub(super) reporter: Arc<Reporter>,
    /// The root run's directory.
    pub(super) dir: PathBuf,
}

#[derive(Default)]
struct State {
    /// Has capacity only in `Phase::Open`, so a scalar that fits needs no other check.
    open: Batch,
    /// Even a scalar that fits must be checked, because of its run, its tag or the process's exit.
    checks_each_call: bool,
    clock: Clock,
    pool: Pool,
    phase: Phase,
    /// The memory of the batches that have been sent, and that the flusher has not given back.
    sent_usage: Usage,
    sent_events: u64,
    /// Events that `Stall::Discard` dropped.
    dropped_events: u64,
    /// The directories of the runs with the next ids. Making a sub-run wakes no thread.
    new_runs: Vec<PathBuf>,
    /// Commands that found the channel full. It stays full until there are none.
    unsent: VecDeque<Command>,
    /// The numbers of the large calls that wait for room. The earliest gets it first.
    waiting_calls: BTreeSet<u64>,
    calls: u64,
    stall_is_reported: bool,
    /// The exit hook has run, so each call must flush for itself.
    is_exiting: bool,
    progress: Progress,
}

impl State {
    fn usage(&self) -> Usage {
        self.open.usage + self.sent_usage + self.progress.usage
    }

    fn has_open_batch(&self) -> bool {
        self.open.usage.small > 0
    }
}

#[derive(Default)]
enum Phase {
    #[default]
    Open,
    Closing,
    /// The flusher has ended, with this result.
    Stopped(Result<()>),
}

/// What the flusher publishes.
#[derive(Default)]
pub(super) struct Progress {
    pub(super) usage: Usage,
    pub(super) written: u64,
    pub(super) lost: u64,
    pub(super) failing_runs: HashMap<RunId, Error>,
    pub(super) failing_embeddings: HashMap<Series, Error>,
    /// The series in an encoder that is far behind. Their next events wait there, so count as large.
    pub(super) slow_series: HashSet<Series>,
    /// A write of some embedding hangs, which holds up those of every run.
    pub(super) embeddings_stall: Option<Error>,
}

impl Queue {
    pub(super) fn new(dir: PathBuf, config: Config, stall: Arc<StallDetector>) -> Self {
        let budget = Budget::new(&config);
        let (sender, receiver) = bounded(CHANNEL_CAPACITY);
        let state = Mutex::new(State { pool: Pool::new(budget, false), ..State::default() });
        let (changed, reporter) = (Condvar::new(), Reporter::new(config.on_error.clone()));
        Self { state, changed, sender, receiver, budget, config, stall, reporter, dir }
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the flusher to publish something, but no longer than `timeout`.
    fn wait<'a>(&self, state: MutexGuard<'a, State>, timeout: Duration) -> MutexGuard<'a, State> {
        self.changed.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner).0
    }

    /// A flusher that hangs cannot report that, so the first caller to notice does.
    fn check_stall(&self, state: &mut State) -> Option<Error> {
        let error = self.stall.error(&self.dir)?;
        if !std::mem::replace(&mut state.stall_is_reported, true) {
            self.reporter.report(error.clone());
        }
        Some(error)
    }

    pub(crate) fn stats(&self) -> Stats {
        let state = self.lock();
        Stats {
            accepted: state.sent_events + state.open.len() as u64 + state.dropped_events,
            written: state.progress.written,
            discarded: state.dropped_events + state.progress.lost,
            buffered_bytes: (state.sent_usage + state.progress.usage).total()
                + state.open.used_bytes(),
        }
    }

    /// The most bytes that a call may copy to spare itself the work of reducing them.
    pub(crate) fn room_for_copy(&self) -> usize {
        self.budget.room_for_copy(self.lock().usage())
    }

    /// Refuses a writer that is closed.
    pub(crate) fn check_open(&self) -> Result<()> {
        self.check_phase(&self.lock())
    }

    fn check_phase(&self, state: &State) -> Result<()> {
        match &state.phase {
            Phase::Open => Ok(()),
            Phase::Stopped(Err(error)) if error.kind() == ErrorKind::Internal => Err(error.clone()),
            _ => Err(Error::new(ErrorKind::Closed, "the writer is closed").at_path(&self.dir)),
        }
    }

    fn send(&self, state: &mut State, command: Command) {
        if let Err(full) = self.sender.try_send(command) {
            state.unsent.push_back(full.into_inner());
        }
    }

    fn send_open_batch(&self, state: &mut State) {
        if state.has_open_batch() {
            let batch = std::mem::take(&mut state.open);
            state.sent_usage = state.sent_usage + batch.usage;
            state.sent_events += batch.len() as u64;
            self.send(state, Command::Batch(batch, Instant::now()));
        }
    }

    pub(super) fn add_run(&self, dir: PathBuf) {
        self.lock().new_runs.push(dir);
    }

    /// Sends the open batch, and says how many commands now hold all that has been accepted.
    pub(super) fn send_all(&self) -> usize {
        let mut state = self.lock();
        self.send_open_batch(&mut state);
        self.sender.len() + state.unsent.len()
    }

    /// The runs that have been added since the last call, and the next command, if there is one.
    pub(super) fn receive(&self) -> (Vec<PathBuf>, Option<Command>) {
        let mut state = self.lock();
        let command = self.receiver.try_recv().ok();
        if let Some(unsent) = state.unsent.pop_front() {
            // This takes the place of the command that was just received.
            self.send(&mut state, unsent);
        }
        (std::mem::take(&mut state.new_runs), command)
    }

    fn trim_pool(&self, state: &mut State) {
        // Encoded records are left out, because they are gone again after the next write.
        let usage = Usage { encoded: 0, ..state.usage() };
        state.pool.trim(self.budget.small_bytes(usage).saturating_sub(usage.small));
    }

    /// Replaces the spare batches with enough for a burst, or with few.
    pub(super) fn resize_pool(&self, is_for_burst: bool) {
        let mut pool = Pool::new(self.budget, is_for_burst);
        // The old batches are freed after the lock is released.
        std::mem::swap(&mut self.lock().pool, &mut pool);
        self.changed.notify_all();
    }

    /// Publishes the flusher's progress, and takes back the batch that it has emptied, if any.
    pub(super) fn publish(&self, progress: Progress, emptied: Option<Batch>) {
        let mut state = self.lock();
        if let Some(mut batch) = emptied {
            let usage = std::mem::take(&mut batch.usage);
            state.sent_usage.small -= usage.small;
            state.sent_usage.large -= usage.large;
            state.pool.put(batch);
        }
        state.checks_each_call = state.is_exiting
            || !progress.slow_series.is_empty()
            || self.budget.is_full_of_failures(progress.usage, 0);
        (state.progress, state.stall_is_reported) = (progress, false);
        self.trim_pool(&mut state);
        drop(state);
        self.changed.notify_all();
    }

    /// Ends the queue's life and wakes every waiter. What is not written by now is lost.
    pub(super) fn stop(&self, result: Result<()>) {
        let mut state = self.lock();
        self.send_open_batch(&mut state);
        let (written, lost) = (state.progress.written, state.sent_events - state.progress.written);
        state.progress = Progress { written, lost, ..Progress::default() };
        (state.phase, state.sent_usage) = (Phase::Stopped(result), Usage::default());
        state.pool.trim(0);
        self.changed.notify_all();
    }
}
