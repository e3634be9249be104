//! Writes embeddings on a thread of their own. Each has files of its own, and fails by itself.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};

use super::queue::Progress;
use super::worker::Worker;
use crate::Error;
use crate::store::{Embedding, Round, StallDetector, Store, write_round};

/// A retry can write many megabytes before it fails.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
/// Each round rewrites the run's whole config. So tiny embeddings wait until together they are as
/// large as that, or for this long. The bytes written then stay in proportion to the bytes logged.
const MAX_ROUND_DELAY: Duration = Duration::from_secs(5);

pub(super) struct Embeddings {
    store: Arc<dyn Store>,
    stall: Arc<StallDetector>,
    dir: PathBuf,
    worker: Worker,
    rounds: (Sender<Round>, Receiver<Round>),
    failed: Vec<Embedding>,
    untried: Vec<Embedding>,
    untried_bytes: usize,
    /// The size of each embedding in the round that is under way.
    in_round: Vec<usize>,
    /// Why that round counts as failing, if it hangs.
    stall_error: Option<Error>,
    /// Untried embeddings wait for this many bytes, or until this time.
    next_round: (usize, Instant),
    /// A flush waits for the next round, so that one tries everything at once.
    is_awaited: bool,
    finished_rounds: u64,
    written: u64,
}

impl Embeddings {
    pub(super) fn new(store: Arc<dyn Store>, dir: PathBuf, stall_timeout: Duration) -> Self {
        Self {
            stall: Arc::new(StallDetector::new(store.clone(), stall_timeout)),
            store,
            dir,
            worker: Worker::new("tensorlog-files"),
            rounds: unbounded(),
            failed: Vec::new(),
            untried: Vec::new(),
            untried_bytes: 0,
            in_round: Vec::new(),
            stall_error: None,
            next_round: (0, Instant::now() + MAX_ROUND_DELAY),
            is_awaited: false,
            finished_rounds: 0,
            written: 0,
        }
    }

    pub(super) fn rounds(&self) -> &Receiver<Round> {
        &self.rounds.1
    }

    pub(super) fn add(&mut self, embedding: Embedding) {
        self.untried_bytes += embedding.bytes();
        self.untried.push(embedding);
    }

    /// Has every embedding tried soon. Returns the number to give to `have_been_tried`.
    pub(super) fn try_all(&mut self) -> u64 {
        self.is_awaited = !self.failed.is_empty() || !self.untried.is_empty();
        self.finished_rounds + u64::from(!self.in_round.is_empty()) + u64::from(self.is_awaited)
    }

    pub(super) fn have_been_tried(&self, rounds: u64) -> bool {
        self.finished_rounds >= rounds || self.stall_error.is_some()
    }

    pub(super) fn error(&self) -> Option<&Error> {
        self.stall_error.as_ref().or_else(|| self.failed.first()?.health.error())
    }

    /// Starts a round if one is due. Returns a report if the one under way has begun to hang.
    pub(super) fn poll(&mut self) -> Option<Error> {
        if !self.in_round.is_empty() {
            let before = std::mem::replace(&mut self.stall_error, self.stall.error(&self.dir));
            return self.stall_error.clone().filter(|_| before.is_none());
        }
        let now = Instant::now();
        if self.is_awaited || self.next_poll().is_some_and(|time| time <= now) {
            self.start_round(now);
        }
        None
    }

    pub(super) fn next_poll(&self) -> Option<Instant> {
        let (enough_bytes, time) = self.next_round;
        if !self.in_round.is_empty() {
            return Some(Instant::now() + self.stall.poll_interval());
        }
        let untried =
            if self.untried_bytes >= enough_bytes { time - MAX_ROUND_DELAY } else { time };
        let retries = self.failed.iter().filter_map(|embedding| embedding.health.retry_at());
        retries.chain(self.untried.first().map(|_| untried)).min()
    }

    fn start_round(&mut self, now: Instant) {
        // An embedding replaces one of the same tag and step, so a late retry must not undo that.
        let keys: HashSet<_> = self.untried.iter().map(|embedding| &embedding.key).collect();
        self.written += self.failed.extract_if(.., |old| keys.contains(&old.key)).count() as u64;
        let is_awaited = std::mem::take(&mut self.is_awaited);
        let mut round: Vec<_> =
            self.failed.extract_if(.., |it| is_awaited || it.health.is_due(now)).collect();
        round.append(&mut self.untried);
        self.untried_bytes = 0;
        self.in_round = round.iter().map(Embedding::bytes).collect();
        let (store, stall, rounds) =
            (self.store.clone(), self.stall.clone(), self.rounds.0.clone());
        let job = move || _ = rounds.send(write_round(&*store, &stall, round));
        self.worker.queue(job).into_iter().for_each(|job| job());
    }

    /// Returns a report for each embedding that has failed for the first time.
    pub(super) fn finish_round(&mut self, round: Round, max_wait_bytes: usize) -> Vec<Error> {
        (self.in_round, self.stall_error) = (Vec::new(), None);
        self.finished_rounds += 1;
        self.next_round =
            (round.config_bytes.min(max_wait_bytes), Instant::now() + MAX_ROUND_DELAY);
        let (mut reports, mut keys) = (Vec::new(), HashSet::new());
        for (mut embedding, result) in round.results.into_iter().rev() {
            let is_replaced = !keys.insert(embedding.key.clone());
            if result.is_ok() || is_replaced {
                self.written += 1;
            } else {
                reports.extend(embedding.health.update(result, MAX_RETRY_DELAY));
                self.failed.push(embedding);
            }
        }
        reports
    }

    pub(super) fn count(&self, progress: &mut Progress) {
        progress.written += self.written;
        for embedding in &self.failed {
            progress.usage.failing += embedding.bytes();
            let error = embedding.health.error().cloned();
            progress.failing_embeddings.extend(error.map(|error| (embedding.series, error)));
        }
        if self.in_round.is_empty() && self.untried_bytes < self.next_round.0 {
            // Tiny embeddings that wait for others must not keep a large event out meanwhile.
            return progress.usage.encoded += self.untried_bytes;
        }
        let bytes = self.untried_bytes + self.in_round.iter().sum::<usize>();
        let Some(error) = &self.stall_error else { return progress.usage.large += bytes };
        progress.usage.failing += bytes;
        progress.embeddings_stall = Some(error.clone());
    }

    /// Ends the thread, and returns how many embeddings are not written.
    pub(super) fn stop(&mut self) -> u64 {
        if self.in_round.is_empty() {
            self.worker.join();
        }
        self.untried_bytes = 0;
        let lists = [self.failed.drain(..).count(), self.untried.drain(..).count()];
        (lists.iter().sum::<usize>() + self.in_round.drain(..).count()) as u64
    }
}
