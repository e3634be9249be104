//! The flusher's rounds: take batches, write on a timer or on request, and retry what fails.

use std::time::{Duration, Instant};

use crossbeam_channel::Select;

use super::clock::Timeline;
use super::queue::{Answer, Depth, Inbox, Progress};
use super::run::{Context, Run};
use crate::{Error, Result};

/// Encoded bytes are written once there are this many. If that fails no more are encoded, and
/// the backlog stays in the queue, where the budget bounds it. Few enough to be still in the cache.
const MAX_HELD_BYTES: usize = 256 << 10;
/// Each write to an object store is an upload, so it pays to wait for more.
const MAX_HELD_BYTES_REMOTE: usize = 4 << 20;
/// Runs after this many close their file between writes.
const MAX_OPEN_FILES: usize = 32;
const FIRST_RETRY: Duration = Duration::from_millis(20);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

pub(super) struct Flusher {
    inbox: Inbox,
    context: Context,
    /// Indexed by `RunId`.
    runs: Vec<Run>,
    timeline: Timeline,
    tick: Duration,
    deadline: Instant,
    retry_delay: Duration,
    max_held_bytes: usize,
    /// The run whose failure the user has been told of.
    reported_run: Option<usize>,
    /// The result of closing, once that is done.
    ending: Option<Result<()>>,
}

impl Flusher {
    pub(super) fn new(inbox: Inbox, context: Context) -> Self {
        let is_remote = context.store.is_remote();
        let tick = context.queue.config.tick(is_remote);
        let max_held_bytes = if is_remote { MAX_HELD_BYTES_REMOTE } else { MAX_HELD_BYTES };
        Self {
            inbox,
            runs: Vec::new(),
            timeline: Timeline::new(),
            tick,
            deadline: Instant::now() + tick,
            retry_delay: FIRST_RETRY,
            max_held_bytes: max_held_bytes.min(context.queue.config.budget() / 4),
            reported_run: None,
            ending: None,
            context,
        }
    }

    /// Writes the root run's header. A failure is for the constructor to return, not `on_error`.
    pub(super) fn start(&mut self) -> Result<()> {
        self.write_out().inspect_err(|_| self.runs.clear())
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
            if !self.is_clogged() {
                self.encode_batch();
                // A failure has been published and reported, and the timer will retry.
                self.unclog().ok();
            }
            return None;
        }
        self.deadline = Instant::now() + self.tick;
        let result = match request.map(|request| request.depth) {
            None | Some(Depth::Flush) => self.flush(),
            Some(Depth::Sync) => self.flush().and(self.sync()),
            Some(Depth::Close) => self.close(),
        };
        request.map(|request| Answer { request, result })
    }

    fn wait(&self) {
        let mut select = Select::new();
        select.recv(&self.inbox.bell);
        if !self.is_clogged() {
            select.recv(&self.inbox.batches);
        }
        // Whatever ended the wait, the round looks at everything.
        select.ready_deadline(self.deadline).ok();
        self.inbox.bell.try_recv().ok();
    }

    /// Writes all that has been accepted up to now.
    fn flush(&mut self) -> Result<()> {
        self.unclog()?;
        for _ in 0..self.context.queue.seal() {
            self.encode_batch();
            self.unclog()?;
        }
        self.write_out()
    }

    fn sync(&mut self) -> Result<()> {
        let mut result = Ok(());
        for (id, run) in self.runs.iter_mut().enumerate() {
            result = result.and(run.sync(&self.context));
            if id >= MAX_OPEN_FILES {
                run.release_descriptor(&self.context);
            }
        }
        result
    }

    /// Gives up on each run that fails, so that the others are still written in full.
    fn close(&mut self) -> Result<()> {
        if let Some(ending) = &self.ending {
            return ending.clone();
        }
        let mut result = Ok(());
        while let Err(error) = self.flush() {
            result = result.and(Err(error));
            let failing = self.runs.iter_mut().filter(|run| run.fault().is_some());
            failing.for_each(|run| run.give_up(&self.context));
        }
        result = result.and(self.sync());
        self.runs.iter_mut().for_each(|run| run.give_up(&self.context));
        self.context.queue.publish(self.progress());
        self.ending.insert(result).clone()
    }

    fn encode_batch(&mut self) {
        let Ok(mut batch) = self.inbox.batches.try_recv() else { return };
        self.adopt_new_runs();
        self.timeline.measure();
        let footprint = batch.footprint();
        let rotate_bytes = self.context.queue.config.rotate_bytes;
        batch.drain(|label, stamp, payload| {
            let id = usize::from(label.run);
            if self.runs[id].has_reached(rotate_bytes) {
                self.write_out_run(id);
            }
            self.runs[id].encode(label, self.timeline.seconds(stamp), payload, &mut self.context);
        });
        self.context.queue.recycle(batch, footprint, self.progress());
    }

    fn adopt_new_runs(&mut self) {
        for dir in self.context.queue.take_new_runs() {
            self.runs.push(Run::new(dir, &self.context));
        }
    }

    fn is_clogged(&self) -> bool {
        self.runs.iter().map(Run::held_bytes).sum::<usize>() >= self.max_held_bytes
    }

    /// Writes if too much is held, and fails if too much is held still.
    fn unclog(&mut self) -> Result<()> {
        if !self.is_clogged() {
            return Ok(());
        }
        let result = self.write_out();
        if self.is_clogged() { result } else { Ok(()) }
    }

    /// Tries each run once, and returns the first failure.
    fn write_out(&mut self) -> Result<()> {
        self.adopt_new_runs();
        for id in 0..self.runs.len() {
            // An idle run without a descriptor is checked when it next has something to write.
            if id < MAX_OPEN_FILES || self.runs[id].has_work() {
                self.write_out_run(id);
            }
        }
        let progress = self.progress();
        let result = progress.fault.clone().map_or(Ok(()), Err);
        self.context.queue.publish(progress);

        let failing_run = self.runs.iter().position(|run| run.fault().is_some());
        if let Err(fault) = &result {
            if self.reported_run != failing_run {
                self.context.reports.push(fault.clone().and("keeping the events and retrying"));
            }
            self.deadline = Instant::now() + self.retry_delay;
            self.retry_delay = SLOWEST_RETRY.min(2 * self.retry_delay);
        } else {
            self.retry_delay = FIRST_RETRY;
        }
        self.reported_run = failing_run;
        result
    }

    fn write_out_run(&mut self, id: usize) {
        let run = &mut self.runs[id];
        let max_buffer_bytes = if id < MAX_OPEN_FILES { 2 * self.max_held_bytes } else { 0 };
        run.write_out(max_buffer_bytes, &mut self.context);
        if id >= MAX_OPEN_FILES {
            run.release_descriptor(&self.context);
        }
    }

    fn progress(&self) -> Progress {
        Progress {
            held_bytes: self.runs.iter().map(Run::held_bytes).sum(),
            written_events: self.runs.iter().map(Run::written_events).sum(),
            lost_events: self.runs.iter().map(Run::lost_events).sum(),
            fault: self.runs.iter().find_map(Run::fault).cloned(),
        }
    }
}
