//! A thread that does jobs in order, and that starts only when it is given the first.

use std::thread::{self, JoinHandle};

use crossbeam_channel::{Sender, unbounded};

pub(super) type Job = Box<dyn FnOnce() + Send>;

pub(super) struct Worker {
    name: &'static str,
    thread: Option<(Sender<Job>, JoinHandle<()>)>,
}

impl Worker {
    pub(super) fn new(name: &'static str) -> Self {
        Self { name, thread: None }
    }

    /// Queues a job, which must not panic. Gives it back if the system has no thread to spare.
    #[must_use]
    pub(super) fn queue(&mut self, job: impl FnOnce() + Send + 'static) -> Option<Job> {
        if self.thread.is_none() {
            let (jobs, queued) = unbounded::<Job>();
            let thread = thread::Builder::new().name(self.name.to_owned());
            let thread = thread.spawn(move || queued.into_iter().for_each(|job| job()));
            self.thread = thread.ok().map(|thread| (jobs, thread));
        }
        match &self.thread {
            Some((jobs, _)) => jobs.send(Box::new(job)).err().map(|unsent| unsent.0),
            None => Some(Box::new(job)),
        }
    }

    /// Queues a job, or does it now if the system has no thread to spare.
    pub(super) fn run(&mut self, job: impl FnOnce() + Send + 'static) {
        self.queue(job).into_iter().for_each(|job| job());
    }

    /// Has the thread end after its last job. Waits for that only if it is idle, since a job may hang.
    pub(super) fn stop(&mut self, is_idle: bool) {
        if let Some((jobs, thread)) = self.thread.take().filter(|_| is_idle) {
            drop(jobs);
            thread.join().ok();
        }
    }
}
