//! Carries events from any number of callers to one flusher thread, and from there to a store.

mod batch;
mod budget;
mod config;
mod embeddings;
mod encoder;
mod flusher;
mod pool;
mod queue;
mod registry;
mod reporter;
mod run;
mod stats;
mod tags;
mod worker;

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;

pub(crate) use batch::{Label, RunId, Series};
pub(crate) use config::Config;
pub use config::Stall;
pub(crate) use queue::Level;
pub use registry::flush_all;
pub use stats::Stats;

use crate::store::{Storage, Store};
use crate::tensorboard::MARKERS_PER_PURGE;
use crate::{Error, ErrorKind, Result, process};
use flusher::Flusher;
use queue::Queue;

pub(crate) const ROOT: RunId = 0;

/// A running flusher and its queue. Dropping it closes them.
pub(crate) struct Pipeline {
    queue: Arc<Queue>,
    /// Identifies the process that the flusher lives in.
    fork_count: u32,
    thread: Mutex<Option<JoinHandle<()>>>,
    /// By path below the root. The runs below any one path are next to each other.
    runs: Mutex<BTreeMap<PathBuf, RunId>>,
    /// Someone has been handed the result of closing, so a drop need not report it.
    was_closed: AtomicBool,
}

impl Pipeline {
    /// Returns once the root run's file exists and holds its header.
    pub(crate) fn start(store: Arc<dyn Store>, dir: PathBuf, config: Config) -> Result<Self> {
        let installed = process::install_hooks(registry::at_exit);
        installed.map_err(|error| Error::io("install the exit hook", &dir, error))?;
        let Config { ref filename_suffix, rotate_bytes, rotate_interval, .. } = config;
        let timeout = config.stall_timeout();
        let storage = Storage::new(store, timeout, filename_suffix, rotate_bytes, rotate_interval)?;
        let queue = Arc::new(Queue::new(dir, config, storage.stall.clone()));
        let thread = spawn(Flusher::new(queue.clone(), storage), queue.clone())?;
        let pipeline = Self {
            queue,
            fork_count: process::fork_count(),
            thread: Mutex::new(Some(thread)),
            runs: Mutex::new([(PathBuf::new(), ROOT)].into()),
            was_closed: AtomicBool::new(false),
        };
        let started = pipeline.queue.flush(Level::Flush);
        pipeline.was_closed.store(started.is_err(), Relaxed);
        started.map(|()| pipeline)
    }

    /// Refuses a forked child, in which a thread that no longer exists may hold any lock.
    #[inline]
    pub(crate) fn queue(&self) -> Result<&Queue> {
        if self.fork_count == process::fork_count() { Ok(&self.queue) } else { Err(self.forked()) }
    }

    #[cold]
    fn forked(&self) -> Error {
        let message = "the writer was inherited through fork; build a new one in this process";
        Error::new(ErrorKind::Forked, message).at_path(&self.queue.dir)
    }

    /// Purges the run at `path` below the root, and every run below that.
    pub(crate) fn purge(&self, path: &Path, step: i64, time: Option<f64>) -> Result<()> {
        let queue = self.queue()?;
        let runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let below = runs.range::<Path, _>((Included(path), Unbounded));
        let labels: Vec<_> = below
            .take_while(|(other, _)| other.starts_with(path))
            .flat_map(|(_, &run)| {
                [Label { run, tag: "", description: "", step }; MARKERS_PER_PURGE]
            })
            .collect();
        drop(runs);
        queue.push_purges(&labels, time)
    }

    /// The id of the run at `path` below the root. The flusher makes its directory.
    pub(crate) fn sub_run(&self, path: &Path) -> Result<RunId> {
        let queue = self.queue()?;
        queue.check_open()?;
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&id) = runs.get(path) {
            return Ok(id);
        }
        let dir = queue.dir.join(path);
        let id = RunId::try_from(runs.len()).map_err(|_| {
            Error::invalid(format_args!("a writer can have at most {} sub-runs", RunId::MAX))
                .at_path(&dir)
        })?;
        queue.add_run(dir);
        runs.insert(path.to_owned(), id);
        Ok(id)
    }

    /// Gives an error or a warning to `on_error`.
    pub(crate) fn report(&self, error: Error) {
        if let Ok(queue) = self.queue() {
            queue.reporter.report(error);
        }
    }

    pub(crate) fn flush(&self, level: Level) -> Result<()> {
        let queue = self.queue()?;
        queue.check_open()?;
        queue.flush(level)
    }

    pub(crate) fn close(&self) -> Result<()> {
        let queue = self.queue()?;
        self.was_closed.store(true, Relaxed);
        let result = queue.count_losses(queue.flush(Level::Close));
        // A stalled flusher is left to end by itself, if its write ever returns.
        if queue.is_stopped() {
            let mut thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner);
            // The thread catches its own panics, and has made them the result.
            thread.take().map(JoinHandle::join);
        }
        queue.reporter.stop();
        result
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        if self.fork_count != process::fork_count() {
            // Even detaching would refer to a thread that this process does not have.
            std::mem::forget((std::mem::take(&mut self.thread), self.queue.clone()));
            return;
        }
        let (start, was_closed) = (Instant::now(), *self.was_closed.get_mut());
        if let Err(error) = self.close()
            && !was_closed
        {
            self.queue.reporter.report(error);
            self.queue.wait_for_reports(start);
            self.queue.reporter.stop();
        }
    }
}

fn spawn(flusher: Flusher, queue: Arc<Queue>) -> Result<JoinHandle<()>> {
    let dir = queue.dir.clone();
    let thread = thread::Builder::new().name("tensorlog-flush".to_owned()).spawn(move || {
        process::survive_file_size_limit();
        registry::add(&queue);
        let ending = catch_unwind(AssertUnwindSafe(|| flusher.run())).unwrap_or_else(|_| {
            let message = "the flusher panicked, so writing has stopped";
            let error = Error::new(ErrorKind::Internal, message).at_path(&queue.dir);
            queue.reporter.report(error.clone());
            Err(error)
        });
        queue.stop(ending);
        registry::remove(&queue);
    });
    thread.map_err(|error| Error::io("start the flusher thread", &dir, error))
}
