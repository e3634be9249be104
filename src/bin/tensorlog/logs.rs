//! The runs that a command works on, read with a progress bar and warnings.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tensorlog::read::{Events, LogDir, Run};

use crate::Result;
use crate::filter::Filter;
use crate::show::{complain, printable};

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);
const TICKS: f64 = 1000.0;

pub(crate) struct Logs {
    pub(crate) runs: Vec<Run>,
    /// What may hide runs, or why there are none.
    pub(crate) problems: Vec<String>,
    filter: Filter,
    has_matched: Arc<AtomicBool>,
    bar: ProgressBar,
    opened: Instant,
}

impl Logs {
    /// Warns of any problems.
    pub(crate) fn open(dir: &Path, filter: &Filter) -> Result<Self> {
        let logs = Self::open_quietly(dir, filter)?;
        logs.problems.iter().for_each(|problem| logs.warn(problem));
        Ok(logs)
    }

    pub(crate) fn open_quietly(dir: &Path, filter: &Filter) -> Result<Self> {
        let found = LogDir::open(dir)?;
        let wanted = found.runs().iter().filter(|run| filter.wants_run(run.name()));
        let runs: Vec<_> = wanted.cloned().collect();
        let mut problems: Vec<_> = found.unreadable().iter().map(ToString::to_string).collect();
        if found.runs().is_empty() {
            problems.push(format!("{}: holds no event files", dir.display()));
        } else if runs.is_empty() {
            problems.push(format!("{}: no run matches {:?}", dir.display(), filter.runs));
        }
        let bar = ProgressBar::new(TICKS as u64)
            .with_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}")?)
            .with_finish(ProgressFinish::AndClear);
        let (filter, has_matched) = (filter.clone(), Arc::default());
        Ok(Self { runs, problems, filter, has_matched, bar, opened: Instant::now() })
    }

    /// The wanted events of one of the runs, with damage as warnings.
    pub(crate) fn events(&self, run: &Run) -> Events {
        let bar = self.bar.clone();
        let events = self.events_and_damage(run);
        events.on_damage(move |damage| bar.suspend(|| complain("warning", damage)))
    }

    pub(crate) fn events_and_damage(&self, run: &Run) -> Events {
        let (bar, opened) = (self.bar.clone(), self.opened);
        let number = self.runs.partition_point(|other| other.name() <= run.name());
        let label = format!("run {number} of {}: {}", self.runs.len(), printable(run.name()));
        self.wanted_events(run).on_progress(move |done| {
            if opened.elapsed() > PATIENCE {
                bar.set_message(label.clone());
                bar.set_position((done * TICKS) as u64);
            }
        })
    }

    /// With neither bar nor warnings.
    pub(crate) fn wanted_events(&self, run: &Run) -> Events {
        let (filter, has_matched) = (self.filter.clone(), self.has_matched.clone());
        run.events().filter_tags(move |tag| {
            let is_wanted = filter.wants_tag(tag);
            has_matched.fetch_or(is_wanted, Relaxed);
            is_wanted
        })
    }

    /// Once the runs have been read: a message if `--tag` chose nothing, as a typo would.
    pub(crate) fn unmatched_tags(&self) -> Option<String> {
        let tags = &self.filter.tags;
        (!tags.is_empty() && !self.has_matched.load(Relaxed))
            .then(|| format!("no tag matches {tags:?}"))
    }

    /// For output that would be mixed up with the bar.
    pub(crate) fn hide_progress(&mut self) {
        self.bar = ProgressBar::hidden();
    }

    /// Takes the bar off the screen while `print` runs.
    pub(crate) fn print<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }

    pub(crate) fn warn(&self, message: impl Display) {
        self.print(|| complain("warning", message));
    }
}

/// The total size of a run's event files.
pub(crate) fn size(run: &Run) -> Result<u64> {
    Ok(run.files()?.iter().map(|file| file.size()).sum())
}
