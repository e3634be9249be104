//! Empty batches, kept so that callers do not allocate.

use super::batch::Batch;
use super::budget::Budget;

/// What a writer keeps while it logs at a usual rate, or not at all.
const QUIET_BATCHES: usize = 2;
/// What it sets aside for a burst. Pages that the burst does not reach never become resident.
const BURST_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Pool {
    /// The most recently used is last, so a short backlog keeps reusing the same warm memory.
    spare: Vec<Batch>,
    batch_bytes: usize,
    is_for_burst: bool,
}

impl Pool {
    pub(super) fn new(budget: Budget, is_for_burst: bool) -> Self {
        let batch_bytes = budget.batch_bytes();
        let for_burst = budget.buffer_bytes.min(BURST_BYTES) / batch_bytes;
        let count = if is_for_burst { for_burst } else { QUIET_BATCHES };
        let spare = (0..count).map(|_| Batch::with_bytes(batch_bytes)).collect();
        Self { spare, batch_bytes, is_for_burst }
    }

    /// Whether it has run out before the flusher has enlarged it.
    pub(super) fn awaits_burst(&self) -> bool {
        self.spare.is_empty() && !self.is_for_burst
    }

    pub(super) fn take(&mut self) -> Batch {
        self.spare.pop().unwrap_or_else(|| Batch::with_bytes(self.batch_bytes))
    }

    /// Keeps an emptied batch, unless it was enlarged.
    pub(super) fn put(&mut self, batch: Batch) {
        let has_room = self.is_for_burst || self.spare.len() < QUIET_BATCHES;
        if has_room && batch.footprint() <= self.batch_bytes {
            self.spare.push(batch);
        }
    }

    /// Frees batches beyond `bytes`, so that spares and events together stay within the buffer.
    pub(super) fn trim(&mut self, bytes: usize) {
        let surplus = self.spare.len().saturating_sub(bytes.div_ceil(self.batch_bytes));
        self.spare.drain(..surplus);
    }
}
