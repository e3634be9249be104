//! Events in the form that is cheapest for a caller to append.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::budget::Usage;
use crate::clock::Stamp;
use crate::draft::Draft;

/// Room for tags, per entry. Longer tags only fill a batch sooner.
const TEXT_PER_ENTRY: usize = 24;
/// An emptied batch keeps room for this many drafts, so that callers seldom allocate for them.
const SPARE_DRAFTS: usize = 1024;

/// A run's place in its pipeline. The root is 0.
pub(crate) type RunId = u16;
/// A hash of a run and a tag. It stands for them where a rare collision does no harm.
pub(crate) type Series = u64;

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
    pub(crate) fn series(&self) -> Series {
        FixedState::default().hash_one((self.run, self.tag))
    }

    #[inline]
    pub(super) fn text_len(&self) -> usize {
        self.tag.len() + self.description.len()
    }
}

pub(super) enum Payload {
    Scalar(f32),
    Draft(Draft),
}

/// What some events need of a batch.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) entries: usize,
    pub(super) text: usize,
}

impl Need {
    #[inline]
    pub(super) fn of<'a>(labels: impl IntoIterator<Item = Label<'a>>) -> Self {
        let (entries, text) =
            labels.into_iter().fold((0, 0), |(count, text), it| (count + 1, text + it.text_len()));
        Self { entries, text }
    }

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
    pub(super) draft_bytes: usize,
    /// The memory that the batch and its events were admitted with.
    pub(super) usage: Usage,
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

    /// Always inlined, so that a scalar's caller has no branch for drafts.
    #[inline(always)]
    pub(super) fn push(&mut self, label: Label<'_>, stamp: Stamp, payload: Payload) {
        let (scalar, is_draft) = match payload {
            Payload::Scalar(scalar) => (scalar, false),
            Payload::Draft(draft) => {
                self.draft_bytes += draft.bytes;
                self.drafts.push(draft);
                (0.0, true)
            }
        };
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
        let mut drafts = self.drafts.drain(..);
        let mut text = self.text.as_str();
        for entry in &self.entries {
            let (tag, description);
            (tag, text) = text.split_at(entry.tag_len.into());
            (description, text) = text.split_at(entry.description_len.into());
            let label = Label { run: entry.run, tag, description, step: entry.step };
            // Two calls, so that a scalar is handed over in registers once `take` is inlined.
            if !entry.is_draft {
                take(label, entry.stamp, Payload::Scalar(entry.scalar));
            } else if let Some(draft) = drafts.next() {
                take(label, entry.stamp, Payload::Draft(draft));
            }
        }
        drop(drafts);
        self.drafts.shrink_to(SPARE_DRAFTS);
        self.entries.clear();
        self.text.clear();
        self.draft_bytes = 0;
    }
}
