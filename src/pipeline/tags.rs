//! What the flusher remembers of each tag in a run: enough to warn, and to describe it in each file.

use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

use super::batch::Label;
use crate::Error;
use crate::tensorboard::plugin::{HPARAMS, SCALARS};

/// A writer's tags beyond this are written but not remembered, so they cannot use up memory.
const MAX_REMEMBERED_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Tags {
    histories: Vec<History>,
    /// Each tag's place among the histories.
    places: HashMap<Box<str>, usize>,
    /// The place of the tag that was last looked up.
    latest: usize,
    /// Shared by all the runs of a writer.
    bytes: Arc<AtomicUsize>,
    /// The tags that are not remembered share one warning about their values.
    warned_of_others: bool,
}

#[derive(Default)]
struct History {
    tag: Box<str>,
    /// The place of the tag that came after this one last time.
    successor: usize,
    /// The dashboard that its first value went to, or `None` for scalars.
    plugin: Option<Box<str>>,
    step: i64,
    description: Option<Box<str>>,
    /// The last file that was given the description.
    described_in: Option<u64>,
    warned_of_step: bool,
    warned_of_kind: bool,
    warned_of_values: bool,
}

impl Tags {
    pub(super) fn new(bytes: Arc<AtomicUsize>) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// A training loop logs its tags in the same order at each step, so a guess saves the hash.
    #[inline(always)]
    fn find(&mut self, tag: &str) -> Option<&mut History> {
        let mut place = self.histories.get(self.latest)?.successor;
        if *self.histories[place].tag != *tag {
            place = *self.places.get(tag)?;
            self.histories[self.latest].successor = place;
        }
        self.latest = place;
        Some(&mut self.histories[place])
    }

    /// Takes note of a scalar and returns `true`, if there is nothing to warn of or describe.
    #[inline(always)]
    pub(super) fn pass_scalar(&mut self, label: Label<'_>, file: u64) -> bool {
        let Some(history) = self.find(label.tag) else { return false };
        let is_described = match history.description {
            Some(_) => history.described_in == Some(file),
            None => label.description.is_empty(),
        };
        let passes = is_described
            && history.plugin.is_none()
            && (label.step >= history.step || history.warned_of_step);
        if passes {
            history.step = label.step;
        }
        passes
    }

    /// Takes note of a value. Returns the description that it must carry into `file`, if any.
    pub(super) fn observe(
        &mut self,
        label: Label<'_>,
        plugin: &str,
        warning: Option<&str>,
        file: u64,
        warn: impl Fn(Error),
    ) -> Option<Box<str>> {
        let is_new = !self.places.contains_key(label.tag);
        let first = || History {
            plugin: (plugin != SCALARS).then(|| plugin.into()),
            step: label.step,
            ..History::default()
        };
        let mut unremembered = first();
        if is_new && self.bytes.load(Relaxed) < MAX_REMEMBERED_BYTES {
            self.bytes.fetch_add(2 * (label.text_len() + size_of::<History>()) + 64, Relaxed);
            self.places.insert(label.tag.into(), self.histories.len());
            self.histories.push(History { tag: label.tag.into(), ..first() });
        } else if is_new && warning.is_some() {
            unremembered.warned_of_values = replace(&mut self.warned_of_others, true);
        }
        let history = self.find(label.tag).unwrap_or(&mut unremembered);
        let warn = |message: &str| warn(Error::warning(message).for_tag(label.tag));

        let (was, previous) = (history.plugin.as_deref().unwrap_or(SCALARS), history.step);
        if was != plugin && !replace(&mut history.warned_of_kind, true) {
            warn(&format!(
                "it held {was} and now gets {plugin}; TensorBoard shows only the first kind, and \
                 may fail on the mix, so use another tag"
            ));
        } else if !is_new && plugin == HPARAMS && !replace(&mut history.warned_of_kind, true) {
            warn("logged a second time; TensorBoard keeps a run's first for good");
        }
        if label.step < previous && !replace(&mut history.warned_of_step, true) {
            warn(&format!(
                "the step went back from {previous} to {}; TensorBoard's default loader hides the \
                 earlier points from that step on, and its Python loader draws both; if several threads \
                 log this tag, record it in a `Meter` and dump that from one thread",
                label.step
            ));
        }
        if let Some(warning) = warning.filter(|_| !replace(&mut history.warned_of_values, true)) {
            warn(&format!("{warning} (at step {})", label.step));
        }
        history.step = label.step;
        if history.description.is_none() && !label.description.is_empty() {
            history.description = Some(label.description.into());
        }
        history.description_for(file)
    }

    /// After a purge, going back to `step` is what is expected.
    pub(super) fn rewind(&mut self, step: i64) {
        self.histories.iter_mut().for_each(|history| history.step = history.step.min(step));
    }

    /// The tag's description, unless the file has been given it already.
    pub(super) fn description_for(&mut self, tag: &str, file: u64) -> Option<Box<str>> {
        self.find(tag)?.description_for(file)
    }
}

impl History {
    fn description_for(&mut self, file: u64) -> Option<Box<str>> {
        let description = self.description.as_ref()?;
        (self.described_in.replace(file) != Some(file)).then(|| description.clone())
    }
}
