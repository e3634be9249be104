//! What callers and the flusher share: the open batch, the channel and the counts.
//!
//! One lock guards it all. Commands are sent with the lock held, so they arrive in call order.
//! Neither I/O nor the user's code ever runs under it.

mod admit;
mod flush;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

pub(super) use flush::{Level, Reply};

use super::batch::{Batch, RunId};
use super::budget::{Budget, Usage};
use super::clock::Clock;
use super::pool::Pool;
use super::reporter::Reporter;
use super::{Config, Stats};
use crate::store::StallDetector;
use crate::{Error, ErrorKind, Result};

/// Enough for the default buffer. An unbounded channel would make callers allocate.
const CHANNEL_CAPACITY: usize = 256;

pub(super) enum Command {
    /// A batch, the memory that it was admitted with, and when it was sent.
    Batch(Batch, Usage, Instant),
    /// The directories of the runs with the next ids.
    NewRuns(Vec<PathBuf>),
    Flush(Level, Reply),
}

pub(super) struct Queue {
    state: Mutex<State>,
    /// Signalled whenever the flusher has published something.
    changed: Condvar,
    commands: Sender<Command>,
    pub(super) budget: Budget,
    pub(super) config: Config,
    pub(super) stall: Arc<StallDetector>,
    pub(super) reporter: Arc<Reporter>,
    /// The root run's directory.
    pub(super) dir: PathBuf,
}

struct State {
    /// Has capacity only in `Phase::Open`, so a scalar that fits needs no other check.
    open: Batch,
    /// Even a scalar that fits must be checked, because of its run, its tag or the process's exit.
    checks_each_call: bool,
    clock: Clock,
    pool: Pool,
    phase: Phase,
    /// The memory of the open batch, and of the sent ones that the flusher has not given back.
    open_usage: Usage,
    sent_usage: Usage,
    sent_events: u64,
    /// Events that `Stall::Discard` dropped.
    dropped_events: u64,
    /// These go with the next batch or flush, so that making a sub-run wakes no thread.
    new_runs: Vec<PathBuf>,
    /// Commands that found the channel full.
    unsent: VecDeque<Command>,
    /// A large event is waiting for room, and other large ones must not take it.
    room_is_claimed: bool,
    stall_is_reported: bool,
    /// The exit hook has run, so each call must flush for itself.
    is_exiting: bool,
    progress: Progress,
}

impl State {
    fn usage(&self) -> Usage {
        self.open_usage + self.sent_usage + self.progress.usage
    }

    fn has_open_batch(&self) -> bool {
        self.open_usage.small > 0
    }
}

enum Phase {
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
    /// By `Label::series`.
    pub(super) failing_embeddings: HashMap<u64, Error>,
    /// The series in an encoder that is far behind. Their next events wait there, so count as large.
    pub(super) slow_series: HashSet<u64>,
    /// A write of some embedding hangs, which holds up those of every run.
    pub(super) embeddings_stall: Option<Error>,
}

impl Queue {
    pub(super) fn new(
        dir: PathBuf,
        config: Config,
        stall: Arc<StallDetector>,
    ) -> (Self, Receiver<Command>) {
        let budget =
            Budget { buffer_bytes: config.buffer_bytes(), when_stalled: config.when_stalled };
        let (commands, received) = bounded(CHANNEL_CAPACITY);
        let state = Mutex::new(State {
            open: Batch::default(),
            checks_each_call: false,
            clock: Clock::new(),
            pool: Pool::new(budget, false),
            phase: Phase::Open,
            open_usage: Usage::default(),
            sent_usage: Usage::default(),
            sent_events: 0,
            dropped_events: 0,
            new_runs: Vec::new(),
            unsent: VecDeque::new(),
            room_is_claimed: false,
            stall_is_reported: false,
            is_exiting: false,
            progress: Progress::default(),
        });
        let (changed, reporter) = (Condvar::new(), Reporter::new(config.on_error.clone()));
        (Self { state, changed, commands, budget, config, stall, reporter, dir }, received)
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
    fn check_stall<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
    ) -> (MutexGuard<'a, State>, Option<Error>) {
        let Some(error) = self.stall.error(&self.dir) else { return (state, None) };
        if !std::mem::replace(&mut state.stall_is_reported, true) {
            drop(state);
            self.reporter.report(error.clone());
            state = self.lock();
        }
        (state, Some(error))
    }

    pub(super) fn stats(&self) -> Stats {
        let state = self.lock();
        Stats {
            accepted: state.sent_events + state.open.len() as u64 + state.dropped_events,
            written: state.progress.written,
            discarded: state.dropped_events + state.progress.lost,
            buffered_bytes: (state.sent_usage + state.progress.usage).total()
                + state.open.used_bytes(),
        }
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

    fn send(&self, state: &mut State, command: Command) {
        if !state.unsent.is_empty() {
            state.unsent.push_back(command);
        } else if let Err(full) = self.commands.try_send(command) {
            state.unsent.push_back(full.into_inner());
        }
    }

    fn send_open_batch(&self, state: &mut State) {
        if !state.new_runs.is_empty() {
            let dirs = std::mem::take(&mut state.new_runs);
            self.send(state, Command::NewRuns(dirs));
        }
        if state.has_open_batch() {
            let (batch, usage) =
                (std::mem::take(&mut state.open), std::mem::take(&mut state.open_usage));
            state.sent_usage = state.sent_usage + usage;
            state.sent_events += batch.len() as u64;
            self.send(state, Command::Batch(batch, usage, Instant::now()));
        }
    }

    pub(super) fn add_run(&self, dir: PathBuf) {
        self.lock().new_runs.push(dir);
    }

    /// Sends the open batch, and says how many commands now hold all that has been accepted.
    pub(super) fn send_all(&self) -> usize {
        let mut state = self.lock();
        self.send_open_batch(&mut state);
        self.commands.len() + state.unsent.len()
    }

    /// Moves commands that found the channel full into it, once it is empty.
    pub(super) fn refill_channel(&self) {
        if !self.commands.is_empty() {
            return;
        }
        let mut state = self.lock();
        while !self.commands.is_full()
            && let Some(command) = state.unsent.pop_front()
        {
            self.commands.try_send(command).ok();
        }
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
    pub(super) fn publish(&self, progress: Progress, emptied: Option<(Batch, Usage)>) {
        let mut state = self.lock();
        if let Some((batch, usage)) = emptied {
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

    pub(super) fn reply(&self, reply: &Reply, result: Result<()>) {
        // Under the lock, so that it cannot come between a caller's look and the start of its wait.
        let _state = self.lock();
        reply.get_or_init(|| result);
        self.changed.notify_all();
    }

    /// Ends the queue's life and wakes every waiter.
    pub(super) fn stop(&self, result: Result<()>) {
        let mut state = self.lock();
        self.send_open_batch(&mut state);
        state.phase = Phase::Stopped(result);
        state.pool.trim(0);
        self.changed.notify_all();
    }
}
