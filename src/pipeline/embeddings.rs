//! Decides when embeddings are written, on a thread of their own. Each fails by itself.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::queue::{Flush, Progress, Queue};
use super::worker::Worker;
use crate::Error;
use crate::store::{Embedding, Outcome, StallDetector, Store, write_embeddings};

/// Each attempt rewrites the run's whole config. So tiny embeddings wait until together they are as
/// large as that, or for this long. The bytes written then stay in proportion to the bytes logged.
const MAX_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Embeddings {
    queue: Arc<Queue>,
    store: Arc<dyn Store>,
    stall: Arc<StallDetector>,
    worker: Worker,
    outcomes: (Sender<Outcome>, Receiver<Outcome>),
    failed: Vec<Embedding>,
    untried: Vec<Embedding>,
    untried_bytes: usize,
    /// Untried embeddings wait until they have this many bytes.
    enough_bytes: usize,
    /// These wait for the next attempt, which then tries every embedding.
    flushes: Vec<Flush>,
    attempt: Option<Attempt>,
    last_attempt: Instant,
    written: usize,
}

/// The embeddings that the thread is writing, and the flushes that wait for them.
struct Attempt {
    count: usize,
    bytes: usize,
    flushes: Vec<Flush>,
    stall: Option<Error>,
}

impl Embeddings {
    pub(super) fn new(queue: Arc<Queue>, store: Arc<dyn Store>) -> Self {
        Self {
            stall: Arc::new(StallDetector::new(store.clone(), queue.config.stall_timeout())),
            queue,
            store,
            worker: Worker::new("tensorlog-files"),
            outcomes: unbounded(),
            failed: Vec::new(),
            untried: Vec::new(),
            untried_bytes: 0,
            enough_bytes: 0,
            flushes: Vec::new(),
            attempt: None,
            last_attempt: Instant::now(),
            written: 0,
        }
    }

    pub(super) fn outcomes(&self) -> &Receiver<Outcome> {
        &self.outcomes.1
    }

    pub(super) fn add(&mut self, embedding: Embedding) {
        self.untried_bytes += embedding.bytes();
        self.untried.push(embedding);
    }

    /// `poll` gives the flush back once every embedding has been tried, or an attempt hangs.
    pub(super) fn add_flush(&mut self, flush: Flush) {
        self.flushes.push(flush);
    }

    /// Finishes, checks or starts an attempt. Returns the flushes that need wait no longer.
    pub(super) fn poll(&mut self) -> Vec<Flush> {
        if let Ok(outcome) = self.outcomes.1.try_recv() {
            return self.finish_attempt(outcome);
        } else if let Some(attempt) = &mut self.attempt {
            let was_working = attempt.stall.is_none();
            attempt.stall = self.stall.error(&self.queue.dir);
            if let Some(error) = &attempt.stall {
                was_working.then(|| self.queue.reporter.report(error.clone()));
                return with_error(
                    attempt.flushes.drain(..).chain(self.flushes.drain(..)),
                    Some(error),
                );
            }
        } else if self.failed.is_empty() && self.untried.is_empty() {
            return take(&mut self.flushes);
        } else if self.next_poll().is_some_and(|time| time <= Instant::now()) {
            self.start_attempt();
        }
        Vec::new()
    }

    pub(super) fn next_poll(&self) -> Option<Instant> {
        if self.attempt.is_some() {
            return Some(Instant::now() + self.stall.poll_interval());
        } else if !self.flushes.is_empty() || self.untried_bytes >= self.enough_bytes.max(1) {
            return Some(self.last_attempt);
        }
        let retries = self.failed.iter().filter_map(|embedding| embedding.health.retry_at());
        retries.chain(self.untried.first().map(|_| self.last_attempt + MAX_DELAY)).min()
    }

    fn start_attempt(&mut self) {
        // An embedding replaces one of the same tag and step, so a late retry must not undo that.
        let keys: HashSet<_> = self.untried.iter().map(|embedding| &embedding.key).collect();
        self.written += self.failed.extract_if(.., |old| keys.contains(&old.key)).count();
        let (now, flushes) = (Instant::now(), take(&mut self.flushes));
        let due = self.failed.extract_if(.., |it| !flushes.is_empty() || it.health.is_due(now));
        let embeddings: Vec<_> = due.chain(self.untried.drain(..)).collect();
        self.untried_bytes = 0;
        let bytes = embeddings.iter().map(Embedding::bytes).sum();
        self.attempt = Some(Attempt { count: embeddings.len(), bytes, flushes, stall: None });
        let (store, stall, done) =
            (self.store.clone(), self.stall.clone(), self.outcomes.0.clone());
        self.worker.run(move || _ = done.send(write_embeddings(&*store, &stall, embeddings)));
    }

    fn finish_attempt(&mut self, outcome: Outcome) -> Vec<Flush> {
        let Some(attempt) = self.attempt.take() else { return Vec::new() };
        self.enough_bytes = outcome.config_bytes.min(self.queue.budget.buffer_bytes / 4);
        self.last_attempt = Instant::now();
        self.written += attempt.count - outcome.failed.len();
        self.failed.extend(outcome.failed);
        outcome.reports.into_iter().for_each(|report| self.queue.reporter.report(report));
        with_error(attempt.flushes, self.failed.first().and_then(|it| it.health.error()))
    }

    pub(super) fn count(&self, progress: &mut Progress) {
        progress.written += self.written as u64;
        for embedding in &self.failed {
            progress.usage.failing += embedding.bytes();
            let error = embedding.health.error().cloned();
            progress.failing_embeddings.extend(error.map(|error| (embedding.series, error)));
        }
        progress.embeddings_stall = self.attempt.as_ref().and_then(|it| it.stall.clone());
        let bytes = self.untried_bytes + self.attempt.as_ref().map_or(0, |attempt| attempt.bytes);
        match self.attempt {
            Some(Attempt { stall: Some(_), .. }) => progress.usage.failing += bytes,
            // Tiny embeddings that wait for others must not keep a large event out meanwhile.
            None if bytes < self.enough_bytes => progress.usage.encoded += bytes,
            _ => progress.usage.large += bytes,
        }
    }

    pub(super) fn stop(&mut self) {
        self.worker.stop(self.attempt.is_none());
    }
}

fn with_error(flushes: impl IntoIterator<Item = Flush>, error: Option<&Error>) -> Vec<Flush> {
    let result = || error.cloned().map_or(Ok(()), Err);
    flushes.into_iter().map(|it| Flush { result: it.result.and(result()), ..it }).collect()
}
