//! One run's sequence of event files: starting, writing, checking and ending each.
//!
//! TensorBoard reads nothing after a damaged record but does wait for the rest of a torn one. So
//! after a fault a file is continued at the exact byte, or left alone for good.

use std::io::{self, ErrorKind as Kind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use super::earlier::EarlierRun;
use super::name::Position;
use super::pending::Pending;
use super::{Health, Sink, Storage, os};
use crate::proto::Event;
use crate::step::unix_seconds;
use crate::tensorboard::EVENT_FILE_MARK;
use crate::{Error, ErrorKind, Result};

/// How many taken names to step over, which is how many writers may start in the same instant.
const NAME_ATTEMPTS: u64 = 4096;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);
/// A file that refuses writes for this long is left. The time doubles until an event is written.
const MAX_REFUSAL: Duration = Duration::from_secs(2);
/// A writer's later runs close their file between writes.
const MAX_OPEN_FILES: usize = 32;

/// Gives a tag's description, unless the file with this number has been given it already.
pub(crate) type Descriptions<'a> = &'a mut dyn FnMut(&str, u64) -> Option<Box<str>>;

pub(crate) struct EventLog {
    storage: Arc<Storage>,
    /// How many of the writer's logs were made before this one.
    index: usize,
    dir: PathBuf,
    /// Where the next name sorts, or `None` if the directory must be listed to learn that.
    next_position: Option<Position>,
    earlier_run: Option<EarlierRun>,
    file: Option<OpenFile>,
    file_number: u64,
    pending: Pending,
    written_events: u64,
    health: Health,
    max_refusal: Duration,
    /// A file has been found shorter than what had been written to it.
    was_short: bool,
    /// Kept for good: the system may have dropped the data, and a later sync would not say so.
    failed_sync: Option<Error>,
    reports: Vec<Error>,
}

struct OpenFile {
    sink: Box<dyn Sink>,
    path: PathBuf,
    created: Instant,
    /// The length of its whole records.
    len: u64,
    /// How much of the first pending record it holds besides.
    torn: usize,
    /// The greatest length that the file system has given for it.
    seen_len: u64,
    has_events: bool,
    is_synced: bool,
    /// It has been closed or synced since the last write.
    is_paused: bool,
    /// Why the last write failed. That write may have left some bytes all the same.
    refusal: Option<Kind>,
}

impl OpenFile {
    /// Mounted buckets refuse to add to a file once it has been closed or synced.
    fn may_refuse_reopening(&self) -> bool {
        self.is_paused && self.len > 0 && self.sink.may_be_left()
    }
}

impl EventLog {
    pub(crate) fn new(storage: Arc<Storage>, dir: PathBuf, markers: &[Event]) -> Self {
        let mut pending = Pending::default();
        markers.iter().for_each(|marker| pending.push_marker(marker));
        Self {
            index: storage.log_count.fetch_add(1, Relaxed),
            storage,
            dir,
            next_position: None,
            earlier_run: None,
            file: None,
            file_number: 0,
            pending,
            written_events: 0,
            health: Health::Working,
            max_refusal: MAX_REFUSAL,
            was_short: false,
            failed_sync: None,
            reports: Vec::new(),
        }
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    #[inline]
    pub(crate) fn health(&self) -> &Health {
        &self.health
    }

    /// Changes whenever records from then on are bound for a different file.
    #[inline]
    pub(crate) fn file_number(&self) -> u64 {
        self.file_number
    }

    #[inline]
    pub(crate) fn pending_bytes(&self) -> usize {
        self.pending.bytes().len()
    }

    pub(crate) fn written_events(&self) -> u64 {
        self.written_events
    }

    /// A run shows in TensorBoard once it has a file, so it gets one even with no events.
    pub(crate) fn has_work(&self) -> bool {
        let needs_file = self.file.is_none() && self.file_number == 0;
        needs_file || self.pending_bytes() > 0 || self.health.error().is_some()
    }

    /// Whether the file must be written and ended before it is given another event.
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        let len = self.file.as_ref().map_or(0, |file| file.len);
        len + self.pending_bytes() as u64 >= self.storage.rotate_bytes
    }

    #[inline(always)]
    pub(crate) fn push_event(&mut self, fill: impl FnOnce(&mut Vec<u8>)) {
        self.pending.push_event(fill);
    }

    /// The errors and warnings that have come up since the last call.
    pub(crate) fn take_reports(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.reports)
    }

    /// Checks the file and writes what is pending. [`health`](Self::health) tells how that went.
    ///
    /// With `is_last_chance`, a file that refuses is left at once.
    pub(crate) fn write(&mut self, is_last_chance: bool, descriptions: Descriptions<'_>) {
        let pending_bytes = self.pending_bytes();
        let mut result = self.try_write(descriptions);
        if result.is_err() && self.should_leave_file(is_last_chance) {
            self.max_refusal += self.health.failing_for();
            result = self.check_file(descriptions).and_then(|()| {
                self.leave_file(descriptions);
                self.try_write(descriptions)
            });
        }
        self.reports.extend(self.health.update(result, MAX_RETRY_DELAY));
        self.limit_open_files();
        // A busy run keeps its buffer, and an idle one gives it back.
        self.pending.shrink_to(if self.index < MAX_OPEN_FILES { 4 * pending_bytes } else { 0 });
    }

    fn try_write(&mut self, descriptions: Descriptions<'_>) -> Result<()> {
        self.check_file(descriptions)?;
        if self.file.is_none() && self.file_number == 0 {
            self.start_file()?;
        }
        loop {
            if self.file.as_ref().is_some_and(|file| self.should_end(file)) {
                self.sync_file()?;
                self.leave_file(descriptions);
            }
            if self.pending_bytes() == 0 {
                // Straight after a write, a short length is out of date, and no truncation.
                return if self.was_short { self.check_file(descriptions) } else { Ok(()) };
            } else if self.file.is_none() {
                self.start_file()?;
            }
            self.write_some(descriptions)?;
        }
    }

    fn should_end(&self, file: &OpenFile) -> bool {
        let Storage { rotate_bytes, rotate_interval, .. } = *self.storage;
        let is_due = || file.len >= rotate_bytes || file.created.elapsed() >= rotate_interval;
        let is_whole = file.has_events && file.torn == 0 && file.refusal.is_none();
        is_whole && (file.sink.is_full() || (self.pending_bytes() == 0 && is_due()))
    }

    /// A new file does not help on a full disk.
    fn should_leave_file(&self, is_last_chance: bool) -> bool {
        let Some(file) = &self.file else { return false };
        file.refusal.is_some_and(|kind| !matches!(kind, Kind::StorageFull | Kind::QuotaExceeded))
            && file.sink.may_be_left()
            && (is_last_chance || self.health.failing_for() >= self.max_refusal)
    }

    fn start_file(&mut self) -> Result<()> {
        let Storage { store, stall, names, .. } = &*self.storage.clone();
        let now = unix_seconds(SystemTime::now());
        let known = self.next_position.take();
        let mut position = known.clone().map_or_else(|| self.look_at_dir(), Ok)?;
        // Names are what orders files, so they rise even if the clock does not.
        position.seconds = position.seconds.max(now as u64);
        let last_seconds = position.seconds + NAME_ATTEMPTS;
        let (path, sink) = loop {
            let path = self.dir.join(names.at(&position));
            position.seconds += 1;
            match stall.watch(|| store.create(&path)) {
                Ok(sink) => break (path, sink),
                Err(e) if e.kind() == Kind::AlreadyExists && position.seconds < last_seconds => {}
                // The directory has gone since the last file was made.
                Err(error) if is_gone(&error) && known.is_some() => return self.start_file(),
                Err(error) => return Err(Error::io("create the event file", &path, error)),
            }
        };
        self.next_position = Some(position);
        self.pending.add_header(now);
        self.file = Some(OpenFile {
            sink,
            path,
            created: Instant::now(),
            len: 0,
            torn: 0,
            seen_len: 0,
            has_events: false,
            is_synced: false,
            is_paused: false,
            refusal: None,
        });
        Ok(())
    }

    /// Makes the directory, and finds the position that sorts after every event file in it.
    fn look_at_dir(&mut self) -> Result<Position> {
        let (Storage { store, stall, .. }, dir) = (&*self.storage, &self.dir);
        let created = stall.watch(|| store.create_dir(dir));
        created.map_err(|error| Error::io("create the log directory", dir, error))?;
        let names = stall.watch(|| store.list_files(dir));
        let mut names = names.map_err(|error| Error::io("list the log directory", dir, error))?;
        names.retain(|name| name.to_string_lossy().contains(EVENT_FILE_MARK));
        names.sort_unstable();
        if !names.is_empty() && stall.watch(|| store.has_writer(dir)) {
            let message = "another writer has a file open in this directory, and TensorBoard's \
                           Python loader follows only the newest file of a run; give each writer \
                           a directory of its own";
            self.reports.push(Error::warning(message).at_path(dir));
        } else if !names.is_empty() && self.file_number == 0 {
            let paths = names.iter().map(|name| dir.join(name));
            self.earlier_run = Some(stall.watch(|| EarlierRun::read(&**store, paths)));
        }
        Ok(Position::after(names.last().map(|name| name.to_string_lossy()).as_deref()))
    }

    /// Makes one attempt to write the pending records to the open file.
    fn write_some(&mut self, descriptions: Descriptions<'_>) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let Storage { stall, refuses_reopening, .. } = &*self.storage;
        let written = if file.may_refuse_reopening() && refuses_reopening.load(Relaxed) {
            // Trying again would be slow: rclone takes a second to refuse.
            Err(Kind::Unsupported.into())
        } else {
            stall.watch(|| file.sink.write(&self.pending.bytes()[file.torn..]))
        };
        let error = match written {
            Ok(0) => Kind::WriteZero.into(),
            Ok(written) => {
                (file.is_paused, file.refusal) = (false, None);
                self.advance(written);
                return Ok(());
            }
            Err(error) if error.kind() == Kind::Interrupted => return Ok(()),
            Err(error) => error,
        };
        let is_refused = file.may_refuse_reopening() && os::is_refusal(&error);
        if is_refused || (file.len > 0 && os::is_file_ended(&error)) {
            refuses_reopening.fetch_or(is_refused, Relaxed);
            self.leave_file(descriptions);
            return Ok(());
        }
        file.refusal = Some(error.kind());
        Err(Error::io("write", &file.path, error))
    }

    /// Takes note of `bytes` more in the file, and lets go of the records that they complete.
    fn advance(&mut self, bytes: usize) {
        let Some(file) = self.file.as_mut().filter(|_| bytes > 0) else { return };
        let sent = file.torn + bytes;
        if let Some(earlier_run) = &mut self.earlier_run {
            let warnings = earlier_run.compare(&self.pending.bytes()[..sent]);
            self.reports.extend(warnings.into_iter().map(|warning| warning.at_path(&self.dir)));
        }
        let (len, events) = self.pending.remove_sent(sent);
        (file.len, file.torn, file.is_synced) = (file.len + len as u64, sent - len, false);
        self.written_events += events;
        if events > 0 {
            (file.has_events, self.max_refusal) = (true, MAX_REFUSAL);
        }
    }

    /// Checks that the file is as it was left. If it is not, reports that and leaves it.
    fn check_file(&mut self, descriptions: Descriptions<'_>) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let (path, expected) = (file.path.clone(), file.len + file.torn as u64);
        let has_failed = file.refusal.is_some();
        let found = self.storage.stall.watch(|| file.sink.len());
        file.seen_len = file.seen_len.max(*found.as_ref().unwrap_or(&0));
        let may_hide_bytes = has_failed && self.storage.has_stale_lengths.load(Relaxed);
        let not_shrunk = file.seen_len..expected;
        let problem = match found {
            Ok(len) if len == expected && !may_hide_bytes => return Ok(()),
            // After a failed write, only the true length tells where to go on.
            Ok(len) if not_shrunk.contains(&len) && !has_failed && self.is_length_stale() => {
                return Ok(());
            }
            Ok(len) if len >= expected && has_failed => {
                let found = self.read_back(&path, expected);
                let found = found.map_err(|error| Error::io("read back", &path, error))?;
                self.advance(found);
                if expected + found as u64 >= len {
                    return Ok(());
                }
                "a failed write left stray bytes in the file".to_owned()
            }
            Ok(len) => format!("the file was changed: it has {len} bytes, expected {expected}"),
            Err(error) if is_gone(&error) => {
                "the file was deleted, moved or replaced, and its events with it".to_owned()
            }
            Err(error) => return Err(Error::io("check", &path, error)),
        };
        let loss = Error::new(ErrorKind::Io, problem).and("later events go to a new file");
        self.reports.push(loss.at_path(&path));
        self.next_position = None;
        self.leave_file(descriptions);
        Ok(())
    }

    /// Takes note of a file that is too short but was not seen to shrink. Once is taken for a
    /// truncation. After that, leaving the file each time would make a new one for each write.
    fn is_length_stale(&mut self) -> bool {
        let is_repeated = std::mem::replace(&mut self.was_short, true);
        if is_repeated && !self.storage.has_stale_lengths.swap(true, Relaxed) {
            let message = "a second event file is shorter than what was written to it, so the file \
                           system seems to give lengths that are out of date; from now on, a \
                           truncation is noticed only if the length goes down";
            self.reports.push(Error::warning(message).at_path(&self.dir));
        }
        self.storage.has_stale_lengths.load(Relaxed)
    }

    /// How many of the bytes that a failed write was given are in the file all the same.
    fn read_back(&self, path: &Path, offset: u64) -> io::Result<usize> {
        let Storage { store, stall, .. } = &*self.storage;
        let unsent = &self.pending.bytes()[self.file.as_ref().map_or(0, |file| file.torn)..];
        let mut found = Vec::new();
        stall.watch(|| {
            store.read(path, offset)?.take(unsent.len() as u64).read_to_end(&mut found)
        })?;
        Ok(found.iter().zip(unsent).take_while(|(found, sent)| found == sent).count())
    }

    /// Closes the file for good. The pending records must then stand alone in the next one.
    fn leave_file(&mut self, descriptions: Descriptions<'_>) {
        // A file that is left early still holds events that a later `sync` promises to cover.
        if self.next_position.is_some()
            && let Err(error) = self.sync_file()
        {
            self.reports.push(error);
        }
        self.close_file();
        self.storage.stall.watch(|| self.file = None);
        self.file_number += 1;
        self.pending.remove_header();
        self.pending.describe(|tag| descriptions(tag, self.file_number));
    }

    /// Makes what has been written survive a power cut.
    pub(crate) fn sync(&mut self) -> Result<()> {
        let opened = self.sync_file();
        // gcsfuse and rclone answer a sync at once, and store a file only when it is closed.
        self.close_file();
        self.sync_result().and(opened)
    }

    /// Fails only if the sync could not be tried. A sync that fails goes to `failed_sync`.
    fn sync_file(&mut self) -> Result<()> {
        let Some(file) = self.file.as_mut().filter(|file| !file.is_synced) else { return Ok(()) };
        let stall = &self.storage.stall;
        let opened = stall.watch(|| file.sink.open_for_sync());
        opened.map_err(|error| Error::io("open the file to sync it", &file.path, error))?;
        let synced = stall.watch(|| file.sink.sync());
        (file.is_synced, file.is_paused) = (true, true);
        self.note_failed_sync("sync", os::allow_unsupported(synced));
        Ok(())
    }

    fn limit_open_files(&mut self) {
        let must_stay_open = self.storage.refuses_reopening.load(Relaxed);
        // A file takes two descriptors, and half of all are left for the program's checkpoints.
        let limit = if must_stay_open { os::descriptor_limit() / 4 } else { 0 };
        if self.index >= limit.max(MAX_OPEN_FILES) {
            self.close_file();
        }
    }

    /// Some file systems store a file only when it is closed, so this can fail as a sync can.
    fn close_file(&mut self) {
        let Some(file) = &mut self.file else { return };
        let closed = self.storage.stall.watch(|| file.sink.close());
        file.is_paused = true;
        self.note_failed_sync("close", closed);
    }

    fn note_failed_sync(&mut self, action: &str, result: io::Result<()>) {
        if let (Err(error), Some(file), None) = (result, &self.file, &self.failed_sync) {
            let error = Error::io(action, &file.path, error);
            let error = error.and("what was written until then may not have been stored");
            self.reports.push(error.clone());
            self.failed_sync = Some(error);
        }
    }

    fn sync_result(&self) -> Result<()> {
        self.failed_sync.clone().map_or(Ok(()), Err)
    }

    /// Closes the file, and says whether the events that were written are safe.
    pub(crate) fn close(&mut self) -> Result<()> {
        self.close_file();
        self.storage.stall.watch(|| self.file = None);
        self.sync_result()
    }
}

fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), Kind::NotFound | Kind::NotADirectory | Kind::StaleNetworkFileHandle)
}
