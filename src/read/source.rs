//! The sound records of one event file, with a report of each gap between them.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use super::file::{Directory, EventFile};
use crate::record::Reader;
use crate::{Error, ErrorKind, Result};

pub(super) struct Source {
    pub(super) path: PathBuf,
    reader: Reader<Box<dyn Read + Send>>,
}

/// What comes next in a file.
pub(super) enum Next<'a> {
    Record { offset: u64, data: &'a [u8] },
    Stop(Stop),
}

pub(super) enum Stop {
    /// Damage, with a sound record after it.
    Gap(Error),
    /// Nothing from `offset` on is a sound record. There is a flaw unless the file ends there.
    End { offset: u64, flaw: Option<Error> },
    /// The store failed while the record at `offset` was being read.
    Failed { offset: u64, error: Error },
}

impl Source {
    /// Reads no further than the listed size, so that every pass sees the same bytes.
    pub(super) fn open(
        directory: &Directory,
        file: &EventFile,
        offset: u64,
        progress: Progress,
    ) -> Result<Self> {
        let bytes = directory.read(&file.path, offset)?.take(file.size - offset);
        let reader = Reader::resumed(Box::new(Counted { bytes, progress }) as _, offset);
        Ok(Self { path: file.path.clone(), reader })
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Next<'_> {
        let offset = self.reader.offset();
        match self.reader.check() {
            Ok(Some(len)) => Next::Record { offset, data: self.reader.take(len) },
            Ok(None) => Next::Stop(Stop::End { offset, flaw: None }),
            Err(error) => Next::Stop(self.recover(offset, error)),
        }
    }

    #[cold]
    fn recover(&mut self, offset: u64, error: Error) -> Stop {
        let found = match error.kind() {
            ErrorKind::Io => Err(error.clone()),
            _ => self.reader.recover(),
        };
        let skipped = self.reader.offset() - offset;
        let torn = error.kind() == ErrorKind::Truncated;
        let error = error.at_path(&self.path);
        match found {
            Err(error) => Stop::Failed { offset, error: error.at_path(&self.path) },
            Ok(true) if torn => {
                let message = format_args!("a record is cut short; skipped {skipped} bytes");
                Stop::Gap(
                    Error::new(ErrorKind::Damaged, message).at_path(&self.path).at_offset(offset),
                )
            }
            Ok(true) => Stop::Gap(error.and(format_args!("skipped {skipped} bytes"))),
            Ok(false) if torn => Stop::End { offset, flaw: Some(error) },
            Ok(false) => {
                let flaw = error.and(format_args!("skipped the last {skipped} bytes"));
                Stop::End { offset, flaw: Some(flaw) }
            }
        }
    }
}

/// Tells a callback what share of a job's bytes has been read.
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

    /// Splits off the progress of the next `len` bytes of the job.
    pub(super) fn next(&mut self, len: u64) -> Self {
        let part = self.clone();
        self.done += len;
        part
    }
}

struct Counted<R> {
    bytes: R,
    progress: Progress,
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
