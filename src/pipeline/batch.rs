//! Events in the form that is cheapest for a caller to append.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::clock::Stamp;
use crate::draft::Draft;

/// Room for tags, per entry. Longer tags only fill a batch sooner.
const TEXT_PER_ENTRY: usize = 24;

/// A run's place in its pipeline. The root is 0.
pub(crate) type RunId = u16;

/// Which series a value belongs to, and where in it.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub(crate) run: RunId,
    /// This and the description have passed `Tag::check`, so their lengths fit a `u16`.
    pub(crate) tag: &'a str,
    pub(crate) description: &'a str,
    pub(crate) step: i64,
}

impl Label<'_> {
    /// Stands for the run and the tag where a rare collision does no harm.
    pub(super) fn series(&self) -> u64 {
        FixedState::default().hash_one((self.run, self.tag))
    }

    #[inline]
    pub(super) fn text_len(&self) -> usize {
        self.tag.len() + self.description.len()
    }
}

pub(super) enum Payload {
    Scalar(f32),
    /// Boxed, so that a scalar is handed over in registers.
    Draft(Box<Draft>),
}

/// What some events need of a batch.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) entries: usize,
    pub(super) text: usize,
}

impl Need {
    pub(super) fn bytes(self) -> usize {
        self.entries * size_of::<Entry>() + self.text
    }
}

struct Entry {
    stamp: Stamp,
    step: i64,
    scalar: f32,
    run: RunId,
    tag_len: u16,
    description_len: u16,
    /// The value is the next of the batch's drafts, and `scalar` is unused.
    is_draft: bool,
}

/// The default batch has no capacity, and stands for none.
#[derive(Default)]
pub(super) struct Batch {
    entries: Vec<Entry>,
    /// Each entry's tag and description, back to back.
    text: String,
    drafts: Vec<Draft>,
    draft_bytes: usize,
}

impl Batch {
    /// A batch whose `footprint` is `bytes`, or a little less.
    pub(super) fn with_bytes(bytes: usize) -> Self {
        let entries = bytes / (size_of::<Entry>() + TEXT_PER_ENTRY);
        Self {
            entries: Vec::with_capacity(entries),
            text: String::with_capacity(entries * TEXT_PER_ENTRY),
            ..Self::default()
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn draft_bytes(&self) -> usize {
        self.draft_bytes
    }

    /// The memory that the batch keeps alive.
    pub(super) fn footprint(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.text.capacity() + self.draft_bytes
    }

    /// The part of the footprint that holds events.
    pub(super) fn used_bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + self.text.len() + self.draft_bytes
    }

    /// Whether the entries and their text can be appended without allocating.
    #[inline]
    pub(super) fn fits(&self, need: Need) -> bool {
        self.entries.capacity() - self.entries.len() >= need.entries
            && self.text.capacity() - self.text.len() >= need.text
    }

    /// Grows the batch for a call too large for a usual one.
    pub(super) fn reserve(&mut self, need: Need) {
        self.entries.reserve_exact(need.entries);
        self.text.reserve_exact(need.text);
    }

    #[inline]
    pub(super) fn push_scalar(&mut self, label: Label<'_>, stamp: Stamp, scalar: f32) {
        self.push(label, stamp, scalar, false);
    }

    pub(super) fn push_draft(&mut self, label: Label<'_>, stamp: Stamp, draft: Draft) {
        self.push(label, stamp, 0.0, true);
        self.draft_bytes += draft.bytes;
        self.drafts.push(draft);
    }

    #[inline]
    fn push(&mut self, label: Label<'_>, stamp: Stamp, scalar: f32, is_draft: bool) {
        self.text.push_str(label.tag);
        if !label.description.is_empty() {
            self.text.push_str(label.description);
        }
        self.entries.push(Entry {
            stamp,
            step: label.step,
            scalar,
            run: label.run,
            tag_len: label.tag.len() as u16,
            description_len: label.description.len() as u16,
            is_draft,
        });
    }

    /// Hands over the events in order, and leaves the batch empty.
    pub(super) fn drain(&mut self, mut take: impl FnMut(Label<'_>, Stamp, Payload)) {
        let mut drafts = std::mem::take(&mut self.drafts).into_iter();
        let mut text = self.text.as_str();
        for entry in self.entries.drain(..) {
            let (tag, description);
            (tag, text) = text.split_at(entry.tag_len.into());
            (description, text) = text.split_at(entry.description_len.into());
            let draft = if entry.is_draft { drafts.next().map(Box::new) } else { None };
            let payload = draft.map_or(Payload::Scalar(entry.scalar), Payload::Draft);
            take(
                Label { run: entry.run, tag, description, step: entry.step },
                entry.stamp,
                payload,
            );
        }
        self.text.clear();
        self.draft_bytes = 0;
    }
}
