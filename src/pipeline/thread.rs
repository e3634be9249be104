//! The thread that the flusher runs on.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use super::flusher::Flusher;
use super::process;
use super::queue::{Pump, Queue};
use crate::{Error, ErrorKind};

/// Locked only by its own thread, and left unlocked during `on_error` so that calls made from
/// there can pump it.
struct Worker {
    flusher: Mutex<Flusher>,
    queue: Arc<Queue>,
}

pub(super) fn spawn(flusher: Flusher, queue: Arc<Queue>) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().name("tensorlog-flush".to_owned()).spawn(move || {
        process::survive_file_size_limit();
        let _registration = process::register(&queue);
        let worker = Arc::new(Worker { flusher: Mutex::new(flusher), queue: queue.clone() });
        queue.attach(Arc::<Worker>::downgrade(&worker));
        if catch_unwind(AssertUnwindSafe(|| worker.serve())).is_err() {
            let error =
                Error::new(ErrorKind::Internal, "the flusher panicked, so writing has stopped");
            let error = error.at_path(&queue.dir);
            queue.stop(Err(error.clone()));
            queue.report(&error);
        }
    })
}

impl Worker {
    fn serve(&self) {
        if let Err(error) = self.with(Flusher::start) {
            return self.queue.stop(Err(error));
        }
        while !self.queue.is_stopped() {
            let answer = self.with(Flusher::round);
            // Reports come first, so that they have been made by the time `flush` returns.
            self.deliver_reports();
            if let Some(answer) = answer {
                self.queue.answer(answer);
            }
        }
    }

    fn deliver_reports(&self) {
        loop {
            let reports = self.with(Flusher::take_reports);
            if reports.is_empty() {
                return;
            }
            for report in reports {
                self.queue.pulse.watch(|| self.queue.report(&report));
            }
        }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Flusher) -> T) -> T {
        assert!(!self.flusher.is_poisoned(), "the flusher panicked inside on_error");
        work(&mut self.flusher.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Pump for Worker {
    fn pump(&self) -> bool {
        let Ok(mut flusher) = self.flusher.try_lock() else { return false };
        if let Some(answer) = flusher.round() {
            self.queue.answer(answer);
        }
        true
    }
}
