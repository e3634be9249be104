//! How much of a run has been read.

use std::io::{self, Read};
use std::sync::Arc;

/// Tells a callback what share of a run's bytes has been read.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) report: Option<Arc<dyn Fn(f64) + Send + Sync>>,
    total: u64,
    done: u64,
}

impl Progress {
    pub(super) fn restart(&mut self, total: u64) {
        (self.total, self.done) = (total, 0);
    }

    /// The progress for the next file, of which `len` bytes will be read.
    pub(super) fn for_next_file(&mut self, len: u64) -> Self {
        let part = self.clone();
        self.done += len;
        part
    }
}

/// A reader that reports its progress.
pub(super) struct Counted<R> {
    pub(super) bytes: R,
    pub(super) progress: Progress,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(buffer)?;
        let Progress { report, total, done } = &mut self.progress;
        *done += len as u64;
        if let Some(report) = report.as_ref().filter(|_| len > 0) {
            report(*done as f64 / *total as f64);
        }
        Ok(len)
    }
}
