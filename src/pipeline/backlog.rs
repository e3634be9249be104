//! The events of a run whose storage is failing, set aside so that other runs can go on.
//!
//! They are not encoded yet, so after an outage files rotate and uploads are sized as usual.

use std::collections::VecDeque;

use super::batch::{Batch, Label, Payload};
use super::clock::Stamp;

/// Small, since a batch that is still growing can hold twice the memory that it uses.
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Backlog {
    batches: VecDeque<Batch>,
    bytes: usize,
}

impl Backlog {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn events(&self) -> u64 {
        self.batches.iter().map(|batch| batch.len() as u64).sum()
    }

    #[cold]
    pub(super) fn push(&mut self, label: Label<'_>, time: f64, payload: Payload) {
        let has_room = self.batches.back().is_some_and(|last| last.used_bytes() < BATCH_BYTES);
        let mut batch = has_room.then(|| self.batches.pop_back()).flatten().unwrap_or_default();
        self.bytes -= batch.used_bytes();
        match payload {
            Payload::Scalar(value) => batch.push_scalar(label, Stamp::Given(time), value),
            Payload::Draft(draft) => batch.push_draft(label, Stamp::Given(time), *draft),
        }
        self.bytes += batch.used_bytes();
        if batch.used_bytes() >= BATCH_BYTES {
            batch.shrink_to_fit();
        }
        self.batches.push_back(batch);
    }

    /// The oldest events.
    pub(super) fn pop(&mut self) -> Option<Batch> {
        self.batches.pop_front().inspect(|batch| self.bytes -= batch.used_bytes())
    }
}
