//! One run's sequence of event files, and the records on their way to it.
//!
//! TensorBoard reads nothing after a damaged record but does wait for the rest of a torn one. So
//! after a fault a file is continued at the exact byte, or left alone for good.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use prost::Message;

use super::name::{FileNames, seconds_in};
use super::{Sink, Store};
use crate::proto::{Event, SourceMetadata, event::What};
use crate::step::unix_seconds;
use crate::{Error, ErrorKind, Result, record};

/// How many taken names to step over, which is how many writers may start in the same instant.
const NAME_ATTEMPTS: u64 = 4096;

pub(crate) struct EventLog {
    store: Arc<dyn Store>,
    dir: PathBuf,
    names: FileNames,
    /// The seconds in the last name, or `None` if the directory must be listed to learn them.
    last_seconds: Option<u64>,
    file: Option<OpenFile>,
    /// Counts the files that have ended.
    generation: u64,
    /// Whole records, none of which is known to be whole in a file.
    pending: Vec<u8>,
    /// How many of the pending records are the user's events.
    pending_events: u64,
    /// How many are markers. These come before the events, and after the header if there is one.
    pending_markers: u64,
    written_events: u64,
}

struct OpenFile {
    sink: Box<dyn Sink>,
    path: PathBuf,
    created: Instant,
    /// The length of its whole records.
    len: u64,
    /// How much of the first pending record it holds besides.
    torn: usize,
    header_is_pending: bool,
    has_events: bool,
    is_synced: bool,
    /// The last write failed, and may have left some bytes all the same.
    in_doubt: bool,
}

impl EventLog {
    pub(crate) fn new(store: Arc<dyn Store>, dir: PathBuf, names: FileNames) -> Self {
        Self {
            store,
            dir,
            names,
            last_seconds: None,
            file: None,
            generation: 0,
            pending: Vec::new(),
            pending_events: 0,
            pending_markers: 0,
            written_events: 0,
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Changes whenever records from then on are bound for a different file.
    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    pub(crate) fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    pub(crate) fn written_events(&self) -> u64 {
        self.written_events
    }

    pub(crate) fn has_file(&self) -> bool {
        self.file.is_some()
    }

    /// What the current file will measure once the pending records are in it.
    pub(crate) fn len(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.len) + self.pending.len() as u64
    }

    #[inline]
    pub(crate) fn push_event(&mut self, fill: impl FnOnce(&mut Vec<u8>)) {
        record::append(&mut self.pending, fill);
        self.pending_events += 1;
    }

    /// Adds a record that is not one of the user's events. Markers must precede every event.
    pub(crate) fn push_marker(&mut self, marker: &Event) {
        record::append(&mut self.pending, |out| out.extend(marker.encode_to_vec()));
        self.pending_markers += 1;
    }

    /// Replaces the pending records for which `rewrite` gives new data. No file may be open.
    pub(crate) fn rewrite_pending(&mut self, mut rewrite: impl FnMut(&[u8]) -> Option<Vec<u8>>) {
        for data in record::whole_records(&std::mem::take(&mut self.pending)) {
            let rewritten = rewrite(data);
            record::append(&mut self.pending, |out| {
                out.extend(rewritten.as_deref().unwrap_or(data))
            });
        }
    }

    /// Frees the buffer beyond what `bytes` of records need.
    pub(crate) fn shrink_buffer(&mut self, bytes: usize) {
        self.pending.shrink_to(bytes);
    }

    /// Creates the next file. Returns a warning if another writer is using the directory.
    pub(crate) fn start_file(&mut self) -> Result<Option<Error>> {
        let (earliest, warning) = match self.last_seconds.take() {
            Some(seconds) => (seconds + 1, None),
            None => self.survey()?,
        };
        let now = unix_seconds(SystemTime::now());
        // Names are what orders files, so they rise even if the clock does not.
        let first = earliest.max(now as u64);
        let mut seconds = first;
        let (path, sink) = loop {
            let path = self.dir.join(self.names.at(seconds));
            match self.store.create(&path) {
                Ok(sink) => break (path, sink),
                Err(error)
                    if error.kind() == io::ErrorKind::AlreadyExists
                        && seconds < first + NAME_ATTEMPTS => {}
                Err(error) => return Err(Error::io("create the event file", &path, error)),
            }
            seconds += 1;
        };
        self.last_seconds = Some(seconds);
        self.pending.splice(0..0, header(now));
        self.file = Some(OpenFile {
            sink,
            path,
            created: Instant::now(),
            len: 0,
            torn: 0,
            header_is_pending: true,
            has_events: false,
            is_synced: false,
            in_doubt: false,
        });
        Ok(warning)
    }

    /// Makes the directory, and finds the earliest seconds that sort after every file in it.
    fn survey(&self) -> Result<(u64, Option<Error>)> {
        let dir = &self.dir;
        self.store.create_dir(dir).map_err(|e| Error::io("create the log directory", dir, e))?;
        let listed =
            self.store.list(dir).map_err(|e| Error::io("list the log directory", dir, e))?;
        let event_files = || listed.iter().filter_map(|it| Some((seconds_in(&it.name)?, &it.name)));
        let earliest = event_files().map(|(seconds, _)| seconds + 1).max().unwrap_or(0);
        let live = event_files()
            .map(|(_, name)| dir.join(name))
            .find(|path| self.store.is_being_written(path));
        let warning = live.map(|path| {
            Error::warning(
                "another writer has this file open, and TensorBoard's Python loader follows only \
                 the newest file of a run; give each writer a directory of its own",
            )
            .at_path(&path)
        });
        Ok((earliest, warning))
    }

    /// Checks that the file is as it was left. If not, abandons it and says why.
    pub(crate) fn verify(&mut self) -> Result<Option<Error>> {
        let Some(file) = &mut self.file else { return Ok(None) };
        let expected = file.len + file.torn as u64;
        let path = file.path.clone();
        let problem = match file.sink.len() {
            Ok(len) if len == expected => return Ok(None),
            Ok(len) if len > expected && file.in_doubt => {
                let extra = len - expected;
                if self
                    .claim_extra(expected, extra)
                    .map_err(|e| Error::io("read back", &path, e))?
                {
                    return Ok(None);
                }
                "a failed write left stray bytes in the file".to_owned()
            }
            Ok(len) => format!("the file was changed: it has {len} bytes, expected {expected}"),
            Err(error) if is_gone(&error) => {
                "the file was deleted, moved or replaced, and its events with it".to_owned()
            }
            Err(error) => return Err(Error::io("check", &path, error)),
        };
        self.abandon_file();
        Ok(Some(
            Error::new(ErrorKind::Io, problem).and("later events go to a new file").at_path(&path),
        ))
    }

    /// Counts as written what a failed write did leave, and says whether that is all there is.
    fn claim_extra(&mut self, offset: u64, extra: u64) -> io::Result<bool> {
        let Some(file) = &self.file else { return Ok(false) };
        let unsent = &self.pending[file.torn..];
        let mut found = Vec::new();
        self.store.read(&file.path, offset)?.take(unsent.len() as u64).read_to_end(&mut found)?;
        let same = found.iter().zip(unsent).take_while(|(found, sent)| found == sent).count();
        self.advance(same);
        Ok(same as u64 == extra)
    }

    fn abandon_file(&mut self) {
        if self.file.take().is_some_and(|file| file.header_is_pending) {
            let header = record::whole_records(&self.pending).next().unwrap_or_default();
            self.pending.drain(..header.len() + record::OVERHEAD);
        }
        self.generation += 1;
        self.last_seconds = None;
    }

    /// Makes one attempt to write the pending records to the open file.
    pub(crate) fn write_some(&mut self) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.is_synced = false;
        let written = match file.sink.write(&[io::IoSlice::new(&self.pending[file.torn..])]) {
            Ok(0) => Err(io::ErrorKind::WriteZero.into()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(0),
            other => other,
        };
        file.in_doubt = written.is_err();
        let written = written.map_err(|error| Error::io("write", &file.path, error))?;
        self.advance(written);
        Ok(())
    }

    /// Takes note of `bytes` more in the file, and lets go of the records that they complete.
    fn advance(&mut self, bytes: usize) {
        let Some(file) = &mut self.file else { return };
        let sent = file.torn + bytes;
        let header = u64::from(file.header_is_pending);
        let (mut records, whole) = if sent == self.pending.len() {
            (header + self.pending_markers + self.pending_events, sent)
        } else {
            record::whole_records(&self.pending[..sent])
                .fold((0, 0), |(count, len), data| (count + 1, len + data.len() + record::OVERHEAD))
        };
        self.pending.drain(..whole);
        file.len += whole as u64;
        file.torn = sent - whole;
        if records > 0 {
            file.header_is_pending = false;
            records -= header;
        }
        let markers = records.min(self.pending_markers);
        let events = records - markers;
        self.pending_markers -= markers;
        self.pending_events -= events;
        self.written_events += events;
        file.has_events |= events > 0;
    }

    pub(crate) fn sync(&mut self) -> Result<()> {
        if let Some(file) = self.file.as_mut().filter(|file| !file.is_synced) {
            file.sink.sync().map_err(|error| Error::io("sync", &file.path, error))?;
            file.is_synced = true;
        }
        Ok(())
    }

    /// Whether the file has been written in full and has reached a limit.
    pub(crate) fn is_ready_to_end(&self, max_bytes: u64, max_age: Duration) -> bool {
        let Some(file) = &self.file else { return false };
        file.has_events
            && self.pending.is_empty()
            && (file.len >= max_bytes || file.created.elapsed() >= max_age || file.sink.is_full())
    }

    /// Syncs and closes the file. Nothing may be pending.
    pub(crate) fn end_file(&mut self) -> Result<()> {
        let synced = self.sync();
        self.file = None;
        self.generation += 1;
        synced
    }

    pub(crate) fn release_descriptor(&mut self) {
        if let Some(file) = &mut self.file {
            file.sink.release();
        }
    }

    /// Gives up on the pending records, and says how many events they were.
    pub(crate) fn discard_pending(&mut self) -> u64 {
        self.abandon_file();
        self.pending = Vec::new();
        self.pending_markers = 0;
        std::mem::take(&mut self.pending_events)
    }
}

fn is_gone(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, StaleNetworkFileHandle};
    matches!(error.kind(), NotFound | NotADirectory | StaleNetworkFileHandle)
}

/// The record that opens a file. Version 2 makes TensorBoard purge only at explicit markers.
fn header(wall_time: f64) -> Vec<u8> {
    let event = Event {
        wall_time,
        step: 0,
        what: Some(What::FileVersion(crate::tensorboard::FILE_VERSION.to_owned())),
        source_metadata: Some(SourceMetadata { writer: "tensorlog".to_owned() }),
    };
    let mut bytes = Vec::new();
    record::append(&mut bytes, |out| out.extend(event.encode_to_vec()));
    bytes
}
