//! The flusher's loop: take commands, write on a timer or on request, and answer flushes.

mod route;
mod write;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::Select;

use super::embeddings::Embeddings;
use super::encoder::Encoder;
use super::queue::{Command, Level, Progress, Queue};
use super::run::Run;
use super::tags::Tags;
use crate::Result;
use crate::clock::Timeline;
use crate::proto::encode;
use crate::step::unix_seconds;
use crate::store::{EventLog, Storage};
use crate::tensorboard::MARKERS_PER_PURGE;
use write::Reason;

/// The spare batches of a burst are freed after this long without a well-filled batch.
const BURST_END: Duration = Duration::from_secs(1);

pub(super) struct Flusher {
    queue: Arc<Queue>,
    storage: Arc<Storage>,
    /// Indexed by `RunId`.
    runs: Vec<Run>,
    encoder: Encoder,
    embeddings: Embeddings,
    timeline: Timeline,
    /// The memory in which all the runs remember their tags.
    tag_bytes: Arc<AtomicUsize>,
    flush_interval: Duration,
    next_write: Instant,
    burst_end: Option<Instant>,
    /// How long the last write took, of those that had something to write.
    last_write: Duration,
    /// Counts the checks of idle runs, which take turns.
    turn: usize,
    /// The runs that fail have had their last try.
    is_closing: bool,
    /// Events that a purge covered before they were encoded. They count as written.
    purged_events: u64,
    /// Events that could not be encoded.
    lost_events: u64,
}

impl Flusher {
    pub(super) fn new(queue: Arc<Queue>, storage: Storage) -> Self {
        let flush_interval = queue.config.flush_interval(storage.store.is_remote());
        Self {
            embeddings: Embeddings::new(queue.clone(), storage.store.clone()),
            storage: Arc::new(storage),
            runs: Vec::new(),
            encoder: Encoder::new(),
            timeline: Timeline::new(),
            tag_bytes: Arc::default(),
            flush_interval,
            next_write: Instant::now() + flush_interval,
            burst_end: None,
            last_write: Duration::ZERO,
            turn: 0,
            is_closing: false,
            purged_events: 0,
            lost_events: 0,
            queue,
        }
    }

    /// Works until the writer is closed, and returns the result of closing it.
    pub(super) fn run(mut self) -> Result<()> {
        self.add_run(self.queue.dir.clone());
        // A failure to write the root's header is for the constructor to return, not `on_error`.
        self.runs[0].log.write(false, &mut |_, _| None);
        self.runs[0].error().cloned().map_or(Ok(()), Err)?;
        loop {
            self.wait();
            self.take_command();
            while let Ok(result) = self.encoder.results().try_recv() {
                self.take_encoded(result);
                self.write_if_enough();
            }
            let now = Instant::now();
            if now >= self.next_write {
                (0..self.queue.send_all()).for_each(|_| self.take_command());
                // A failure is published and reported, and is retried later.
                self.write_all(Reason::Timer).ok();
            } else if self.next_retry().is_some_and(|retry| retry <= now) {
                self.write_all(Reason::Retry).ok();
            }
            if self.burst_end.take_if(|end| *end <= now).is_some() {
                self.queue.resize_pool(false);
            }
            let flushes = self.embeddings.poll();
            // The counts are published first, so that they are right by the time `flush` returns.
            self.queue.publish(self.progress(), None);
            for mut flush in flushes {
                if flush.level >= Level::Sync {
                    flush.result = flush.result.and(self.sync());
                }
                if flush.level == Level::Close {
                    return flush.result.and(self.close());
                }
                self.queue.answer(flush);
            }
        }
    }

    fn wait(&self) {
        let mut select = Select::new();
        select.recv(&self.queue.receiver);
        select.recv(self.encoder.results());
        select.recv(self.embeddings.outcomes());
        let others =
            [self.burst_end, self.next_retry(), self.embeddings.next_poll()].into_iter().flatten();
        // Whatever ends the wait, the loop looks at everything.
        select.ready_deadline(others.fold(self.next_write, Instant::min)).ok();
    }

    fn take_command(&mut self) {
        let (new_runs, command) = self.queue.receive();
        new_runs.into_iter().for_each(|dir| self.add_run(dir));
        match command {
            Some(Command::Batch(mut batch, sent_at)) => {
                let is_burst = batch.used_bytes() - batch.draft_bytes >= batch.usage.small / 8;
                if is_burst && self.burst_end.replace(Instant::now() + BURST_END).is_none() {
                    self.queue.resize_pool(true);
                }
                self.timeline.measure();
                self.route_batch(&mut batch, sent_at);
                self.queue.publish(self.progress(), Some(batch));
            }
            Some(Command::Flush(mut flush)) => {
                flush.result = flush.result.and(self.write_all(Reason::Request(flush.level)));
                match self.encoder.last_job() {
                    Some(job) => job.flushes.push(flush),
                    None => self.embeddings.add_flush(flush),
                }
            }
            None => {}
        }
    }

    fn add_run(&mut self, dir: PathBuf) {
        let marker = |step| encode::purge_marker(unix_seconds(SystemTime::now()), step);
        let markers =
            self.queue.config.purge_step.map(|step| vec![marker(step); MARKERS_PER_PURGE]);
        let log = EventLog::new(self.storage.clone(), dir, &markers.unwrap_or_default());
        let tags = Tags::new(self.tag_bytes.clone());
        self.runs.push(Run::new(log, tags, self.queue.reporter.clone()));
    }

    /// Closes the files and ends the other threads.
    fn close(mut self) -> Result<()> {
        self.encoder.stop();
        self.embeddings.stop();
        self.runs.iter_mut().map(|run| run.log.close()).fold(Ok(()), Result::and)
    }

    fn progress(&self) -> Progress {
        let (written, lost) = (self.purged_events, self.lost_events);
        let mut progress = Progress { written, lost, ..Progress::default() };
        self.encoder.count(&mut progress, self.queue.budget.buffer_bytes);
        for (run, id) in self.runs.iter().zip(0..=u16::MAX) {
            progress.written += run.log.written_events();
            if let Some(error) = run.error() {
                progress.usage.failing += run.log.pending_bytes() + run.backlog_bytes;
                progress.failing_runs.insert(id, error.clone());
            } else {
                progress.usage.encoded += run.log.pending_bytes() + run.backlog_bytes;
            }
        }
        self.embeddings.count(&mut progress);
        progress
    }
}
