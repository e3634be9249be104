//! Which runs are written, and when.

use std::time::{Duration, Instant};

use super::Flusher;
use crate::Result;
use crate::pipeline::queue::Level;
use crate::pipeline::run::Run;

/// Records are written once there are this many bytes, which is few enough to be in the cache.
const ENOUGH_BYTES: usize = 256 << 10;
/// Where each write is slow, or is an upload, it pays to wait for more.
const ENOUGH_BYTES_IF_SLOW: usize = 4 << 20;
const SLOW_WRITE: Duration = Duration::from_millis(10);
/// Of more runs than this, the idle ones take turns at being checked for a deleted file.
const MAX_IDLE_CHECKS: usize = 32;

/// Why the runs are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// Failing runs are tried only if their retry is due.
    Timer,
    /// The same, and the other runs are left alone.
    Retry,
    Request(Level),
}

impl Flusher {
    /// Writes all that the runs hold, and returns the first failure.
    pub(super) fn write_all(&mut self, reason: Reason) -> Result<()> {
        let now = Instant::now();
        self.is_closing |= reason == Reason::Request(Level::Close);
        let turns = match reason {
            Reason::Request(Level::Sync | Level::Close) => 1,
            _ => self.runs.len().div_ceil(MAX_IDLE_CHECKS),
        };
        self.turn = self.turn.wrapping_add(1);
        let (turn, is_last_chance) = (self.turn % turns, reason == Reason::Request(Level::Close));
        let is_closing = self.is_closing;
        loop {
            let written = is_last_chance.then(|| self.progress().written);
            self.write_runs(is_last_chance, |id, run| {
                let is_due = match reason {
                    Reason::Timer if is_closing => run.error().is_none(),
                    Reason::Timer => run.log.health().is_due(now),
                    Reason::Retry => run.error().is_some() && run.log.health().is_due(now),
                    Reason::Request(_) => true,
                };
                is_due && (run.log.has_work() || id % turns == turn)
            });
            self.write_backlogs();
            let is_failing = self.runs.iter().any(|run| run.error().is_some());
            // Under a limit on a file's size, closing goes on for as long as new files help.
            if !(is_failing && written.is_some_and(|before| self.progress().written > before)) {
                break;
            }
        }
        if reason != Reason::Retry {
            self.next_write = now + self.flush_interval;
        }
        self.runs.iter().find_map(Run::error).cloned().map_or(Ok(()), Err)
    }

    /// Encodes and writes what was set aside for the runs that work again.
    fn write_backlogs(&mut self) {
        let working = self.runs.iter_mut().filter(|run| run.error().is_none());
        let backlogs: Vec<_> = working.flat_map(Run::take_backlog).collect();
        if !backlogs.is_empty() {
            backlogs.into_iter().for_each(|mut batch| self.route_batch(&mut batch, Instant::now()));
            self.write_runs(false, |_, run| run.error().is_none() && run.log.has_work());
        }
    }

    pub(super) fn write_if_enough(&mut self) {
        let is_remote = self.storage.store.is_remote();
        let limit = self.queue.budget.buffer_bytes / 4;
        let is_slow = is_remote || self.last_write >= SLOW_WRITE;
        let enough = limit.min(if is_slow { ENOUGH_BYTES_IF_SLOW } else { ENOUGH_BYTES });
        let pending = |run: &Run| run.error().map_or(run.log.pending_bytes(), |_| 0);
        let total: usize = self.runs.iter().map(pending).sum();
        if total >= enough {
            // Each upload is paid for, so a bucket's other runs wait until memory runs short.
            let least = if is_remote && total < limit { enough } else { 1 };
            self.write_runs(false, |_, run| pending(run) >= least);
        }
    }

    pub(super) fn next_retry(&self) -> Option<Instant> {
        let retries = self.runs.iter().filter_map(|run| run.log.health().retry_at());
        retries.min().filter(|_| !self.is_closing)
    }

    fn write_runs(&mut self, is_last_chance: bool, is_chosen: impl Fn(usize, &Run) -> bool) {
        let runs = self.runs.iter_mut().enumerate();
        let runs: Vec<_> = runs.filter_map(|(id, run)| is_chosen(id, run).then_some(run)).collect();
        let (start, busy) = (Instant::now(), runs.iter().filter(|run| run.log.has_work()).count());
        self.storage.write_each(runs, busy, |run| run.write(is_last_chance));
        if busy > 0 {
            self.last_write = start.elapsed();
        }
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        let mut result = Ok(());
        for run in &mut self.runs {
            result = result.and(run.log.sync());
            run.pass_on_reports();
        }
        result
    }
}
