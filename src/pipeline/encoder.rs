//! Finishes slow drafts on a thread of their own, so that other events can overtake them.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, Sender, unbounded};
use foldhash::HashMap;

use super::batch::{Label, RunId, Series};
use super::queue::{Flush, Progress};
use super::worker::Worker;
use crate::Result;
use crate::draft::{Content, Draft, finish_or_fail};

pub(super) struct Encoder {
    worker: Worker,
    /// Oldest first, which is the order in which their results arrive.
    jobs: VecDeque<Job>,
    /// How many of the jobs each tag has.
    jobs_by_tag: HashMap<Series, usize>,
    results: (Sender<Result<Content>>, Receiver<Result<Content>>),
    /// The memory that the jobs hold.
    bytes: usize,
}

/// What the flusher needs to know of a draft when its result comes back.
pub(super) struct Job {
    run: RunId,
    tag: Box<str>,
    description: Box<str>,
    step: i64,
    bytes: usize,
    pub(super) time: f64,
    pub(super) warning: Option<String>,
    /// A purge that covers it has been written, and would not hide it if it were written now.
    pub(super) is_purged: bool,
    /// The flushes for which this is the last job to wait for.
    pub(super) flushes: Vec<Flush>,
}

impl Job {
    pub(super) fn label(&self) -> Label<'_> {
        Label { run: self.run, tag: &self.tag, description: &self.description, step: self.step }
    }
}

impl Encoder {
    pub(super) fn new() -> Self {
        Self {
            worker: Worker::new("tensorlog-encode"),
            jobs: VecDeque::new(),
            jobs_by_tag: HashMap::default(),
            results: unbounded(),
            bytes: 0,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn results(&self) -> &Receiver<Result<Content>> {
        &self.results.1
    }

    /// Whether an event must follow an earlier one through the encoder, to keep its tag in order.
    #[inline]
    pub(super) fn holds_tag(&self, label: Label<'_>) -> bool {
        self.len() > 0 && !label.tag.is_empty() && self.jobs_by_tag.contains_key(&label.series())
    }

    pub(super) fn start(&mut self, label: Label<'_>, time: f64, draft: Draft) {
        let (Draft { bytes, warning, finish, .. }, results) = (draft, self.results.0.clone());
        let Label { run, step, .. } = label;
        let (tag, description) = (label.tag.into(), label.description.into());
        let bytes = bytes + label.text_len() + size_of::<Job>();
        let (is_purged, flushes) = (false, Vec::new());
        let job = Job { run, tag, description, step, bytes, time, warning, is_purged, flushes };
        self.jobs.push_back(job);
        *self.jobs_by_tag.entry(label.series()).or_default() += 1;
        self.bytes += bytes;
        // The send fails only once the flusher has ended, and has counted the event as lost.
        self.worker.run(move || _ = results.send(finish_or_fail(finish)));
    }

    pub(super) fn last_job(&mut self) -> Option<&mut Job> {
        self.jobs.back_mut()
    }

    /// The job that the next result belongs to.
    pub(super) fn take_job(&mut self) -> Option<Job> {
        let job = self.jobs.pop_front()?;
        let tag = job.label().series();
        if *self.jobs_by_tag.entry(tag).and_modify(|count| *count -= 1).or_default() == 0 {
            self.jobs_by_tag.remove(&tag);
        }
        self.bytes -= job.bytes;
        Some(job)
    }

    pub(super) fn purge(&mut self, run: RunId, step: i64) {
        self.jobs.iter_mut().for_each(|job| job.is_purged |= job.run == run && job.step >= step);
    }

    pub(super) fn count(&self, progress: &mut Progress, buffer_bytes: usize) {
        progress.usage.large += self.bytes;
        if self.bytes > buffer_bytes / 2 {
            progress.slow_series = self.jobs_by_tag.keys().copied().collect();
        }
    }

    pub(super) fn stop(&mut self) {
        self.worker.stop(self.jobs.is_empty());
    }
}
