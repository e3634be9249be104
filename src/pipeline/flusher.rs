//! The flusher's rounds: take batches, write on a timer or on request, and retry what fails.

use std::time::{Duration, Instant};

use crossbeam_channel::Select;

use super::backlog::Backlog;
use super::batch::Batch;
use super::clock::Timeline;
use super::queue::{Answer, Depth, Inbox, Progress};
use super::run::{Context, Run};
use crate::{Error, Result};

/// Encoded bytes are written once there are this many, which is few enough to be in the cache.
const MAX_HELD_BYTES: usize = 256 << 10;
/// Where each write is slow, or is an upload, it pays to wait for more.
const MAX_HELD_BYTES_SLOW: usize = 4 << 20;
const SLOW_WRITE: Duration = Duration::from_millis(10);
/// Runs after this many close their file between writes.
const MAX_OPEN_FILES: usize = 32;
/// Of more runs than this, the idle ones take turns at being checked.
const MAX_IDLE_CHECKS: usize = 32;
const FIRST_RETRY: Duration = Duration::from_millis(20);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

/// Which idle runs have their file checked, in case it was deleted.
#[derive(Clone, Copy)]
enum Checked {
    Some,
    All,
}

pub(super) struct Flusher {
    inbox: Inbox,
    context: Context,
    /// Indexed by `RunId`.
    runs: Vec<Run>,
    backlog: Backlog,
    timeline: Timeline,
    tick: Duration,
    deadline: Instant,
    retry_delay: Duration,
    /// How long the last round of writing took, of those that had something to write.
    last_write: Duration,
    /// Counts the rounds of writing.
    turn: usize,
    /// The run whose failure the user has been told of.
    reported_run: Option<usize>,
    /// The result of closing, once that is done.
    ending: Option<Result<()>>,
}

impl Flusher {
    pub(super) fn new(inbox: Inbox, context: Context) -> Self {
        let tick = context.queue.config.tick(context.store.is_remote());
        Self {
            inbox,
            runs: Vec::new(),
            backlog: Backlog::default(),
            timeline: Timeline::new(),
            tick,
            deadline: Instant::now() + tick,
            retry_delay: FIRST_RETRY,
            last_write: Duration::ZERO,
            turn: 0,
            reported_run: None,
            ending: None,
            context,
        }
    }

    /// Writes the root run's header. A failure is for the constructor to return, not `on_error`.
    pub(super) fn start(&mut self) -> Result<()> {
        self.write_out(Checked::All).inspect_err(|_| self.runs.clear())
    }

    pub(super) fn take_reports(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.context.reports)
    }

    /// Waits for work and does it. Returns the answer to a request, if there was one.
    pub(super) fn round(&mut self) -> Option<Answer> {
        let mut request = self.context.queue.request();
        if request.is_none() {
            self.wait();
            request = self.context.queue.request();
        }
        if request.is_none() && Instant::now() < self.deadline {
            self.take_batch();
            return None;
        }
        self.deadline = Instant::now() + self.tick;
        let result = match request.map(|request| request.depth) {
            None | Some(Depth::Flush) => self.flush(Checked::Some),
            Some(Depth::Sync) => self.flush(Checked::All).and(self.sync()),
            Some(Depth::Close) => self.close(),
        };
        request.map(|request| Answer { request, result })
    }

    fn wait(&self) {
        let mut select = Select::new();
        select.recv(&self.inbox.bell);
        select.recv(&self.inbox.batches);
        // Whatever ended the wait, the round looks at everything.
        select.ready_deadline(self.deadline).ok();
        self.inbox.bell.try_recv().ok();
    }

    /// Writes all that has been accepted up to now.
    fn flush(&mut self, checked: Checked) -> Result<()> {
        (0..self.context.queue.seal()).for_each(|_| self.take_batch());
        self.write_out(checked)
    }

    fn sync(&mut self) -> Result<()> {
        let mut result = Ok(());
        for id in 0..self.runs.len() {
            result = result.and(self.runs[id].sync(&self.context));
            self.limit_descriptors(id);
        }
        result
    }

    fn close(&mut self) -> Result<()> {
        if let Some(ending) = &self.ending {
            return ending.clone();
        }
        let result = self.flush(Checked::All).and(self.sync());
        self.runs.iter_mut().for_each(|run| run.give_up(&self.context));
        self.backlog.discard();
        self.context.queue.publish(self.progress());
        self.ending.insert(result).clone()
    }

    /// Encodes the next batch, and writes if that makes it worth while.
    fn take_batch(&mut self) {
        let Ok(batch) = self.inbox.batches.try_recv() else { return };
        self.adopt_new_runs();
        self.timeline.measure();
        let footprint = batch.footprint();
        let emptied = self.encode(batch);
        self.context.queue.recycle(emptied, footprint, self.progress());
        if self.holds_enough() {
            // A failure has been published and reported, and the timer will retry.
            self.write_out(Checked::Some).ok();
        }
    }

    /// Hands each event to its run, or to the backlog. Returns the batch, unless that kept it.
    fn encode(&mut self, mut batch: Batch) -> Option<Batch> {
        let rotate_bytes = self.context.queue.config.rotate_bytes;
        batch.drain(|label, stamp, payload| {
            let (id, time) = (usize::from(label.run), self.timeline.seconds(stamp));
            if self.runs[id].has_reached(rotate_bytes) {
                self.write_run(id);
            }
            let run = &mut self.runs[id];
            match run.fault() {
                None => run.encode(label, time, payload, &mut self.context),
                Some(_) => self.backlog.push(label, time, payload),
            }
        });
        self.backlog.offer(batch)
    }

    fn adopt_new_runs(&mut self) {
        for dir in self.context.queue.take_new_runs() {
            self.runs.push(Run::new(dir, &self.context));
        }
    }

    /// Tries each run once, and returns the first failure.
    fn write_out(&mut self, checked: Checked) -> Result<()> {
        self.adopt_new_runs();
        let turns = match checked {
            Checked::Some => self.runs.len().div_ceil(MAX_IDLE_CHECKS),
            Checked::All => 1,
        };
        self.turn = self.turn.wrapping_add(1);
        let start = self.runs.iter().any(Run::has_work).then(Instant::now);
        let mut has_recovered = false;
        for id in 0..self.runs.len() {
            if self.runs[id].has_work() || id % turns == self.turn % turns {
                let was_failing = self.runs[id].fault().is_some();
                self.write_run(id);
                has_recovered |= was_failing && self.runs[id].fault().is_none();
            }
        }
        if has_recovered {
            self.catch_up();
        }
        self.last_write = start.map_or(self.last_write, |start| start.elapsed());
        let progress = self.progress();
        let result = progress.fault.clone().map_or(Ok(()), Err);
        self.context.queue.publish(progress);

        let failing_run = self.runs.iter().position(|run| run.fault().is_some());
        if let Err(fault) = &result {
            if self.reported_run != failing_run {
                self.context.reports.push(fault.clone().and("keeping the events and retrying"));
            }
            self.deadline = self.deadline.min(Instant::now() + self.retry_delay);
            self.retry_delay = SLOWEST_RETRY.min(2 * self.retry_delay);
        } else {
            self.retry_delay = FIRST_RETRY;
        }
        self.reported_run = failing_run;
        result
    }

    fn holds_enough(&self) -> bool {
        let working = self.runs.iter().filter(|run| run.fault().is_none());
        working.map(Run::held_bytes).sum::<usize>() >= self.max_held_bytes()
    }

    fn max_held_bytes(&self) -> usize {
        let is_slow = self.last_write >= SLOW_WRITE || self.context.store.is_remote();
        let bytes = if is_slow { MAX_HELD_BYTES_SLOW } else { MAX_HELD_BYTES };
        bytes.min(self.context.queue.config.budget() / 4)
    }

    fn write_run(&mut self, id: usize) {
        let max_buffer_bytes = if id < MAX_OPEN_FILES { 4 * self.max_held_bytes() } else { 0 };
        self.runs[id].write_out(max_buffer_bytes, &mut self.context);
        self.limit_descriptors(id);
    }

    /// Writes what has waited for the runs that work again. No failing run is retried meanwhile,
    /// since its later events would then overtake those that were just set aside once more.
    fn catch_up(&mut self) {
        self.backlog.retry();
        while let Some(batch) = self.backlog.pop_due() {
            let emptied = self.encode(batch);
            self.context.queue.recycle(emptied, 0, self.progress());
            if self.holds_enough() {
                self.write_working_runs();
            }
        }
        self.write_working_runs();
    }

    fn write_working_runs(&mut self) {
        for id in 0..self.runs.len() {
            if self.runs[id].fault().is_none() && self.runs[id].has_work() {
                self.write_run(id);
            }
        }
    }

    fn limit_descriptors(&mut self, id: usize) {
        if id >= MAX_OPEN_FILES {
            self.runs[id].release_descriptor(&self.context);
        }
    }

    fn progress(&self) -> Progress {
        Progress {
            held_bytes: self.runs.iter().map(Run::held_bytes).sum(),
            backlog_bytes: self.backlog.bytes(),
            written_events: self.runs.iter().map(Run::written_events).sum(),
            lost_events: self.runs.iter().map(Run::lost_events).sum::<u64>()
                + self.backlog.discarded_events(),
            fault: self.runs.iter().find_map(Run::fault).cloned(),
        }
    }
}
