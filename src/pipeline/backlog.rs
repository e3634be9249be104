//! The events of runs whose storage is failing, set aside so that other runs can go on.
//!
//! They are not encoded yet, so after an outage files rotate and uploads are sized as usual. They
//! are kept in the batches that they came in, so an outage takes no memory beyond the buffer's.

use std::collections::VecDeque;

use super::batch::{Batch, Label, Need, Payload};
use super::clock::{Seconds, Stamp};

#[derive(Default)]
pub(super) struct Backlog {
    /// From before the last `retry`. These are older than the rest.
    due: VecDeque<Batch>,
    full: VecDeque<Batch>,
    /// The footprint of the two lists.
    listed_bytes: usize,
    open: Batch,
    /// An emptied batch, to follow the open one. Without it, the open one grows.
    spare: Option<Batch>,
    discarded_events: u64,
}

impl Backlog {
    pub(super) fn bytes(&self) -> usize {
        self.listed_bytes + self.open.footprint()
    }

    pub(super) fn discarded_events(&self) -> u64 {
        self.discarded_events
    }

    #[cold]
    pub(super) fn push(&mut self, label: Label<'_>, time: f64, payload: Payload) {
        if !self.open.fits(Need { entries: 1, text: label.text_len(), draft_bytes: 0 })
            && let Some(spare) = self.spare.take()
        {
            self.replace_open(spare);
        }
        let stamp = Stamp::Given(Seconds(time));
        match payload {
            Payload::Scalar(value) => self.open.push_scalar(label, stamp, value),
            Payload::Draft(draft) => self.open.push_draft(label, stamp, *draft),
        }
    }

    fn replace_open(&mut self, next: Batch) {
        let batch = std::mem::replace(&mut self.open, next);
        if batch.len() > 0 {
            self.listed_bytes += batch.footprint();
            self.full.push_back(batch);
        }
    }

    /// Keeps an emptied batch if it will be needed, and otherwise gives it back.
    pub(super) fn offer(&mut self, batch: Batch) -> Option<Batch> {
        if self.spare.is_none() && self.open.len() > 0 {
            self.spare.replace(batch)
        } else {
            Some(batch)
        }
    }

    /// Makes every event due.
    pub(super) fn retry(&mut self) {
        self.replace_open(Batch::default());
        self.due.append(&mut self.full);
    }

    pub(super) fn pop_due(&mut self) -> Option<Batch> {
        self.due.pop_front().inspect(|batch| self.listed_bytes -= batch.footprint())
    }

    pub(super) fn discard(&mut self) {
        self.retry();
        while let Some(batch) = self.pop_due() {
            self.discarded_events += batch.len() as u64;
        }
    }
}
