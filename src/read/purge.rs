//! Looks ahead for restarts, so that a stream can leave out the values that they hide.

use foldhash::HashMap;
use prost::Message;

use super::event::Event;
use super::file::{Directory, EventFile};
use super::loaders::{Loaders, Restart};
use super::open_file::{Next, OpenFile, Stop};
use super::progress::Progress;
use super::shortcut;
use super::value::Kind;
use crate::Result;
use crate::proto::{self, event::What};

/// The restarts in a run. Positions count bytes as if the run were one file.
#[derive(Default)]
pub(super) struct Purges {
    every_tag: Cuts,
    by_tag: HashMap<Box<[u8]>, Cuts>,
    /// Where the open file starts.
    file_start: u64,
}

/// Places in a run, each with the step from which it hides the values before it.
///
/// Both the positions and the steps rise, so the nearest cut after a value is the one that counts.
#[derive(Default)]
struct Cuts(Vec<(u64, i64)>);

impl Cuts {
    fn add(&mut self, position: u64, step: i64) {
        // A cut that goes back as far as an earlier one, or further, makes that one redundant.
        while self.0.pop_if(|(_, earlier)| *earlier >= step).is_some() {}
        self.0.push((position, step));
    }

    #[inline]
    fn hides(&self, position: u64, step: i64) -> bool {
        let nearest = self.0.partition_point(|(cut, _)| *cut < position);
        self.0.get(nearest).is_some_and(|(_, from)| step >= *from)
    }
}

impl Purges {
    /// Checks every record, but decodes few. Damage is left for the stream to report.
    pub(super) fn find(
        directory: &Directory,
        files: &[EventFile],
        progress: &mut Progress,
    ) -> Result<Self> {
        let mut search = Search::default();
        let mut file_start = 0;
        for file in files {
            let mut open_file =
                OpenFile::open(directory, file, 0, progress.for_next_file(file.size))?;
            search.loaders.enter_file(&file.path, false);
            loop {
                match open_file.next() {
                    Next::Record { offset, data } => search.look_at(file_start + offset, data),
                    Next::Stop(Stop::Gap(_)) => search.loaders.meet_damage(),
                    Next::Stop(Stop::End { .. }) => break,
                    Next::Stop(Stop::Failed { error, .. }) => return Err(error),
                }
            }
            file_start += file.size;
        }
        Ok(search.found)
    }

    pub(super) fn pass_file(&mut self, size: u64) {
        self.file_start += size;
    }

    /// Whether a later restart hides a value at `offset` in the open file.
    #[inline]
    pub(super) fn hides(&self, offset: u64, tag: &[u8], step: i64) -> bool {
        let position = self.file_start + offset;
        self.every_tag.hides(position, step)
            || self.by_tag.get(tag).is_some_and(|cuts| cuts.hides(position, step))
    }

    pub(super) fn hides_event(&self, offset: u64, event: &Event) -> bool {
        event.kind() == Kind::Purge
            || (!event.describes_the_run()
                && self.hides(offset, event.tag().as_bytes(), event.step))
    }
}

/// The state of one pass over a run's records.
#[derive(Default)]
struct Search {
    found: Purges,
    loaders: Loaders,
    has_met_values: bool,
    /// The position and step of the latest marker, if the loaders ignore it and values precede it.
    ignored_marker: Option<(u64, i64)>,
}

impl Search {
    #[inline(always)]
    fn look_at(&mut self, position: u64, record: &[u8]) {
        match shortcut::summary_time(record) {
            Some(wall_time) if self.ignored_marker.is_none() => {
                self.loaders.default_accepts(wall_time);
                self.has_met_values = true;
            }
            _ => self.look_closely_at(position, record),
        }
    }

    fn look_closely_at(&mut self, position: u64, record: &[u8]) {
        if let Some(scalar) = shortcut::plain_scalar(record) {
            return self.meet_value(scalar.tag, scalar.step, scalar.wall_time);
        }
        let Ok(event) = proto::Event::decode(record) else { return self.loaders.meet_damage() };
        self.loaders.default_accepts(event.wall_time);
        let Some(what) = &event.what else { return };
        match (self.loaders.meet(what), what) {
            (Some(Restart::EveryTag), _) => {
                self.found.every_tag.add(position, event.step);
                self.ignored_marker.take_if(|(_, step)| *step >= event.step);
            }
            (Some(Restart::TagsLoggedAgain), _) if self.has_met_values => {
                self.ignored_marker = Some((position, event.step));
            }
            (_, What::Summary(summary)) => {
                for value in summary.value.iter().filter(|value| value.value.is_some()) {
                    self.meet_value(value.tag.as_bytes(), event.step, event.wall_time);
                }
            }
            _ => {}
        }
    }

    /// A tag's first value after an ignored marker replaces its values from that step on.
    fn meet_value(&mut self, tag: &[u8], step: i64, wall_time: f64) {
        self.has_met_values = true;
        let is_accepted = self.loaders.default_accepts(wall_time);
        let Some((marker, from)) = self.ignored_marker.filter(|_| is_accepted) else { return };
        let by_tag = &mut self.found.by_tag;
        let latest_cut = by_tag.get(tag).and_then(|cuts| cuts.0.last());
        if latest_cut.is_none_or(|(position, _)| *position != marker) {
            by_tag.entry(tag.into()).or_default().add(marker, step.max(from));
        }
    }
}
