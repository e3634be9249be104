//! The flusher's loop: take commands, write on a timer or on request, and answer flushes.

mod route;
mod write;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::{Receiver, Select};

use super::batch::Batch;
use super::budget::Usage;
use super::clock::Timeline;
use super::embeddings::Embeddings;
use super::encoder::Encoder;
use super::queue::{Command, Level, Progress, Queue, Reply};
use super::run::Run;
use super::tags::Tags;
use crate::Result;
use crate::proto::encode;
use crate::step::unix_seconds;
use crate::store::{EventLog, Storage};
use crate::tensorboard::MARKERS_PER_PURGE;
use write::Reason;

/// The spare batches of a burst are freed after this long without a well-filled batch.
const BURST_END: Duration = Duration::from_secs(1);

pub(super) struct Flusher {
    queue: Arc<Queue>,
    commands: Receiver<Command>,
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
    flushes: VecDeque<Flush>,
    /// Events that a purge covered before they were encoded. They count as written.
    purged_events: u64,
    lost_events: u64,
}

/// A flush that waits for the encoder, and then for the embeddings.
struct Flush {
    level: Level,
    reply: Reply,
    result: Result<()>,
    encoder_jobs: u64,
    embedding_rounds: Option<u64>,
    /// No encode was under way, so the write that the flush began with covered all its records.
    is_written: bool,
}

impl Flusher {
    pub(super) fn new(queue: Arc<Queue>, commands: Receiver<Command>, storage: Storage) -> Self {
        let (config, store) = (&queue.config, storage.store.clone());
        let flush_interval = config.flush_interval(store.is_remote());
        Self {
            commands,
            storage: Arc::new(storage),
            runs: Vec::new(),
            encoder: Encoder::new(),
            embeddings: Embeddings::new(store, queue.dir.clone(), config.stall_timeout()),
            timeline: Timeline::new(),
            tag_bytes: Arc::default(),
            flush_interval,
            next_write: Instant::now() + flush_interval,
            burst_end: None,
            last_write: Duration::ZERO,
            turn: 0,
            flushes: VecDeque::new(),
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
            if let Some(ending) = self.answer_flushes() {
                return ending;
            }
        }
    }

    fn wait(&self) {
        self.queue.refill_channel();
        let mut select = Select::new();
        select.recv(&self.commands);
        select.recv(self.encoder.results());
        select.recv(self.embeddings.rounds());
        let others =
            [self.burst_end, self.next_retry(), self.embeddings.next_poll()].into_iter().flatten();
        // Whatever ends the wait, the loop looks at everything.
        select.ready_deadline(others.fold(self.next_write, Instant::min)).ok();
    }

    fn take_command(&mut self) {
        self.queue.refill_channel();
        match self.commands.try_recv() {
            Ok(Command::Batch(mut batch, usage, sent_at)) => {
                let is_burst = batch.used_bytes() - batch.draft_bytes() >= usage.small / 8;
                if is_burst && self.burst_end.replace(Instant::now() + BURST_END).is_none() {
                    self.queue.resize_pool(true);
                }
                self.timeline.measure();
                self.route_batch(&mut batch, sent_at);
                self.publish(Some((batch, usage)));
            }
            Ok(Command::NewRuns(dirs)) => dirs.into_iter().for_each(|dir| self.add_run(dir)),
            Ok(Command::Flush(level, reply)) => {
                let result = self.write_all(Reason::Request(level));
                let encoder_jobs = self.encoder.finished + self.encoder.len();
                let (embedding_rounds, is_written) = (None, self.encoder.len() == 0);
                let flush =
                    Flush { level, reply, result, encoder_jobs, embedding_rounds, is_written };
                self.flushes.push_back(flush);
            }
            Err(_) => {}
        }
    }

    fn add_run(&mut self, dir: PathBuf) {
        let marker = |step| encode::purge_marker(unix_seconds(SystemTime::now()), step);
        let markers =
            self.queue.config.purge_step.map(|step| vec![marker(step); MARKERS_PER_PURGE]);
        let log = EventLog::new(self.storage.clone(), dir, &markers.unwrap_or_default());
        self.runs.push(Run::new(
            log,
            Tags::new(self.tag_bytes.clone()),
            self.queue.reporter.clone(),
        ));
    }

    /// Moves the embeddings along, and answers the flushes whose work is done. Returns the result
    /// of closing, once that is done.
    fn answer_flushes(&mut self) -> Option<Result<()>> {
        let mut reports = Vec::new();
        if let Ok(round) = self.embeddings.rounds().try_recv() {
            reports = self.embeddings.finish_round(round, self.queue.budget.buffer_bytes / 4);
        }
        for flush in self.flushes.iter_mut().filter(|it| it.encoder_jobs <= self.encoder.finished) {
            flush.embedding_rounds.get_or_insert_with(|| self.embeddings.try_all());
        }
        reports.extend(self.embeddings.poll());
        reports.into_iter().for_each(|report| self.queue.reporter.report(report));

        let is_done = |flush: &&Flush| {
            flush.embedding_rounds.is_some_and(|rounds| self.embeddings.have_been_tried(rounds))
        };
        let done = self.flushes.iter().take_while(is_done).count();
        let mut answers = Vec::new();
        for flush in self.flushes.drain(..done).collect::<Vec<_>>() {
            let mut result = flush.result;
            if !flush.is_written {
                result = result.and(self.write_all(Reason::Request(flush.level)));
            }
            result = result.and(self.embeddings.error().cloned().map_or(Ok(()), Err));
            if flush.level >= Level::Sync {
                result = result.and(self.sync());
            }
            answers.push((flush.level, flush.reply, result));
        }
        let ending = answers.pop_if(|(level, ..)| *level == Level::Close);
        let ending = ending.map(|(.., result)| result.and(self.close()));
        // The counts are published first, so that they are right by the time `flush` returns.
        self.publish(None);
        answers.into_iter().for_each(|(_, reply, result)| self.queue.reply(&reply, result));
        ending
    }

    /// Closes the files, ends the other threads, and counts as lost whatever is not written.
    fn close(&mut self) -> Result<()> {
        self.lost_events += self.encoder.stop() + self.embeddings.stop();
        let mut result = Ok(());
        for run in &mut self.runs {
            let (unwritten, closed) = run.log.close();
            self.lost_events +=
                unwritten + run.take_backlog().iter().map(Batch::len).sum::<usize>() as u64;
            result = result.and(closed);
        }
        result
    }

    fn publish(&self, emptied: Option<(Batch, Usage)>) {
        let (written, lost) = (self.purged_events, self.lost_events);
        let mut progress = Progress { written, lost, ..Progress::default() };
        self.encoder.count(&mut progress, self.queue.budget.buffer_bytes);
        for (run, id) in self.runs.iter().zip(0..=u16::MAX) {
            progress.written += run.log.written_events();
            if let Some(error) = run.error() {
                progress.usage.failing += run.log.pending_bytes() + run.backlog_bytes();
                progress.failing_runs.insert(id, error.clone());
            } else {
                progress.usage.encoded += run.log.pending_bytes() + run.backlog_bytes();
            }
        }
        self.embeddings.count(&mut progress);
        self.queue.publish(progress, emptied);
    }
}
