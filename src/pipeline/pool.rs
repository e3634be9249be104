//! Empty batches, kept so that callers do not allocate.

use super::batch::Batch;

const MAX_BATCH_BYTES: usize = 512 << 10;
/// How much is allocated at the start. Pages that no backlog reaches never become resident.
const MAX_INITIAL_BYTES: usize = 64 << 20;

pub(super) struct Pool {
    /// The most recently used is last, so a short backlog keeps reusing the same warm memory.
    spare: Vec<Batch>,
    batch_bytes: usize,
}

impl Pool {
    pub(super) fn new(budget: usize) -> Self {
        let batch_bytes = Batch::with_bytes((budget / 16).min(MAX_BATCH_BYTES)).footprint();
        let count = budget.min(MAX_INITIAL_BYTES) / batch_bytes;
        Self { spare: (0..count).map(|_| Batch::with_bytes(batch_bytes)).collect(), batch_bytes }
    }

    pub(super) fn batch_bytes(&self) -> usize {
        self.batch_bytes
    }

    pub(super) fn take(&mut self) -> Batch {
        self.spare.pop().unwrap_or_else(|| Batch::with_bytes(self.batch_bytes))
    }

    /// Keeps an emptied batch, unless it was enlarged.
    pub(super) fn put(&mut self, batch: Batch) {
        if batch.footprint() == self.batch_bytes {
            self.spare.push(batch);
        }
    }

    /// Frees batches beyond `bytes`, so that spares and events together stay within the budget.
    pub(super) fn trim(&mut self, bytes: usize) {
        let surplus = self.spare.len().saturating_sub(bytes / self.batch_bytes);
        self.spare.drain(..surplus);
    }
}
