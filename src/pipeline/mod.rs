//! Carries events from any number of callers to one flusher thread, and from there to a store.

mod backlog;
mod batch;
mod clock;
mod config;
mod encode;
mod flusher;
mod pool;
mod process;
mod pulse;
mod queue;
mod run;
mod stats;
mod tags;
mod thread;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

pub(crate) use batch::{Label, RunId};
pub(crate) use config::Config;
pub use config::Stall;
pub use process::flush_all;
#[cfg(test)]
pub(crate) use process::is_live;
pub use stats::Stats;

use crate::draft::{Content, Draft};
use crate::store::{FileNames, Store};
use crate::{Error, ErrorKind, Result};
use flusher::Flusher;
use queue::{Depth, Queue};
use run::Context;

pub(crate) const ROOT: RunId = 0;

/// A running flusher and its queue. Dropping it closes them.
pub(crate) struct Pipeline {
    queue: Arc<Queue>,
    /// The process that the flusher lives in.
    generation: u32,
    thread: Mutex<Option<JoinHandle<()>>>,
    /// By path below the root.
    sub_runs: Mutex<HashMap<PathBuf, RunId>>,
    /// Someone has been handed the result of closing, so a drop need not report it.
    was_closed: AtomicBool,
}

impl Pipeline {
    /// Returns once the root run's file exists and holds its header.
    pub(crate) fn start(store: Arc<dyn Store>, dir: PathBuf, config: Config) -> Result<Self> {
        let names = FileNames::new(&config.filename_suffix, store.is_remote())?;
        process::install_hooks().map_err(|e| Error::io("install the exit hook", &dir, e))?;
        let (queue, inbox) = Queue::new(dir.clone(), config);
        let queue = Arc::new(queue);
        queue.announce_run(dir);
        let context = Context { queue: queue.clone(), store, names, reports: Vec::new() };
        let thread = thread::spawn(Flusher::new(inbox, context), queue.clone())
            .map_err(|error| Error::io("start the flusher thread", &queue.dir, error))?;
        let pipeline = Self {
            queue,
            generation: process::generation(),
            thread: Mutex::new(Some(thread)),
            sub_runs: Mutex::default(),
            was_closed: AtomicBool::new(false),
        };
        let started = pipeline.queue.settle(Depth::Flush);
        pipeline.was_closed.store(started.is_err(), Relaxed);
        started.map(|()| pipeline)
    }

    /// Must come before any lock: in a forked child, a thread that no longer exists may hold it.
    #[inline]
    fn queue(&self) -> Result<&Queue> {
        if self.generation == process::generation() { Ok(&self.queue) } else { Err(self.forked()) }
    }

    #[cold]
    fn forked(&self) -> Error {
        let message = "the writer was inherited through fork; build a new one in this process";
        Error::new(ErrorKind::Forked, message).at_path(&self.queue.dir)
    }

    #[inline]
    pub(crate) fn push_scalar(
        &self,
        label: Label<'_>,
        time: Option<f64>,
        value: f32,
    ) -> Result<()> {
        self.queue()?.push_scalar(label, time, value)
    }

    pub(crate) fn push_scalars(
        &self,
        values: &[(Label<'_>, f32)],
        time: Option<f64>,
    ) -> Result<()> {
        self.queue()?.push_scalars(values, time)
    }

    pub(crate) fn push_draft(
        &self,
        label: Label<'_>,
        time: Option<f64>,
        draft: Draft,
    ) -> Result<()> {
        self.queue()?.push_drafts(vec![(label, draft)], time)
    }

    /// Purges the run at `path` below the root, and every run below that.
    pub(crate) fn purge(&self, path: &Path, step: i64, time: Option<f64>) -> Result<()> {
        let queue = self.queue()?;
        let sub_runs = self.sub_runs.lock().unwrap_or_else(PoisonError::into_inner);
        let runs = sub_runs.iter().map(|(path, &id)| (&**path, id)).chain([(Path::new(""), ROOT)]);
        let marker = |run| {
            (
                Label { run, tag: "", description: "", step },
                Draft::deferred(0, || Ok(Content::Purge)),
            )
        };
        let markers: Vec<_> = runs
            .filter(|(other, _)| other.starts_with(path))
            .flat_map(|(_, run)| [run; encode::PURGE_MARKERS].map(marker))
            .collect();
        drop(sub_runs);
        queue.push_drafts(markers, time)
    }

    /// The id of the run at `path` below the root. The flusher makes its directory.
    pub(crate) fn sub_run(&self, path: &Path) -> Result<RunId> {
        let queue = self.queue()?;
        queue.check_open()?;
        let mut sub_runs = self.sub_runs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&id) = sub_runs.get(path) {
            return Ok(id);
        }
        let dir = queue.dir.join(path);
        let id = RunId::try_from(sub_runs.len() + 1).map_err(|_| {
            Error::invalid(format_args!("a writer can have at most {} sub-runs", RunId::MAX))
                .at_path(&dir)
        })?;
        queue.announce_run(dir);
        sub_runs.insert(path.to_owned(), id);
        Ok(id)
    }

    /// Gives an error or a warning to `on_error`.
    pub(crate) fn report(&self, error: Error) {
        if let Ok(queue) = self.queue() {
            queue.report(&error);
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        self.queue().map(Queue::stats).unwrap_or_default()
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.settle(Depth::Flush)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.settle(Depth::Sync)
    }

    /// Once the pipeline is closed, gives the result of that.
    pub(crate) fn sync_unless_closed(&self) -> Result<()> {
        self.queue()?.settle(Depth::Sync)
    }

    fn settle(&self, depth: Depth) -> Result<()> {
        let queue = self.queue()?;
        queue.check_open()?;
        queue.settle(depth)
    }

    pub(crate) fn close(&self) -> Result<()> {
        let queue = self.queue()?;
        self.was_closed.store(true, Relaxed);
        let result = queue.settle_finally(Depth::Close);
        // A stalled flusher is left to end by itself, if its write ever returns.
        if queue.is_stopped() && !queue.is_on_flusher() {
            let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
            // The thread catches its own panics, and has made them the result.
            thread.take().map(JoinHandle::join);
        }
        result
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        if self.generation != process::generation() {
            // Even detaching would refer to a thread that this process does not have.
            std::mem::forget(std::mem::take(&mut self.thread));
            return;
        }
        let was_closed = *self.was_closed.get_mut();
        if let Err(error) = self.close()
            && !was_closed
        {
            self.report(error);
        }
    }
}
