//! The local file system as a store.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::name::random_token;
use super::{Listed, Sink, Store};

/// Keeps each system call short, so that a slow disk is not mistaken for a hung one.
const MAX_WRITE_BYTES: usize = 8 << 20;

pub(super) struct Disk;

impl Store for Disk {
    fn list(&self, dir: &Path) -> io::Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            // Links are followed, as TensorBoard follows them.
            let len = match fs::metadata(entry.path()) {
                Ok(metadata) if metadata.is_dir() => None,
                Ok(metadata) if metadata.is_file() => Some(metadata.len()),
                // Opening a pipe or a device could block for ever.
                Ok(_) => continue,
                // A dangling link, or a file removed since the directory was read.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                // Listed all the same, so that whoever opens it gets the error with its path.
                Err(_) => Some(0),
            };
            listed.push(Listed { name: entry.file_name(), len });
        }
        Ok(listed)
    }

    fn read(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }

    fn create_dir(&self, dir: &Path) -> io::Result<bool> {
        if let Some(parent) = dir.parent() {
            fs::create_dir_all(parent)?;
        }
        match fs::create_dir(dir) {
            Ok(()) => Ok(true),
            Err(_) if dir.is_dir() => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Sink>> {
        let file = locked(File::options().append(true).create_new(true).open(path)?);
        let identity = identity(&file.metadata()?);
        Ok(Box::new(DiskFile { path: path.to_owned(), identity, file: Some(file), is_new: true }))
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        let temporary = dir.join(format!(".{}.tmp", random_token()));
        let mut file = File::create_new(&temporary)?;
        let written = file.write_all(bytes).and_then(|()| file.sync_data());
        drop(file);
        written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| {
            // The error being returned says more than a failure to tidy up would.
            fs::remove_file(&temporary).ok();
        })?;
        sync_dir(dir)
    }

    fn is_being_written(&self, path: &Path) -> bool {
        let lock = File::open(path).map(|file| file.try_lock_shared());
        matches!(lock, Ok(Err(fs::TryLockError::WouldBlock)))
    }
}

struct DiskFile {
    path: PathBuf,
    identity: u64,
    /// `None` after `release`.
    file: Option<File>,
    /// The directory entry has yet to be synced.
    is_new: bool,
}

impl DiskFile {
    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.file {
            Some(file) => Ok(file),
            released => Ok(released.insert(locked(File::options().append(true).open(&self.path)?))),
        }
    }
}

impl Sink for DiskFile {
    fn write(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        let bytes = &*parts[0];
        let written = self.file()?.write(&bytes[..bytes.len().min(MAX_WRITE_BYTES)]);
        // On a network file system a descriptor can die while its path stays good.
        written.inspect_err(|_| self.release())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file()?.sync_data()?;
        if self.is_new {
            self.path.parent().map_or(Ok(()), sync_dir)?;
            self.is_new = false;
        }
        Ok(())
    }

    fn len(&mut self) -> io::Result<u64> {
        let metadata = fs::metadata(&self.path)?;
        if identity(&metadata) == self.identity {
            Ok(metadata.len())
        } else {
            Err(io::ErrorKind::NotFound.into())
        }
    }

    fn release(&mut self) {
        // A forked child shares the lock, and would keep it alive after this descriptor closes.
        if let Some(file) = self.file.take() {
            file.unlock().ok();
        }
    }
}

impl Drop for DiskFile {
    fn drop(&mut self) {
        self.release();
    }
}

/// Only on Unix, since a lock on Windows would shut TensorBoard out. The lock feeds a warning and
/// nothing else, so a file system without locks is no error.
fn locked(file: File) -> File {
    if cfg!(unix) {
        file.try_lock().ok();
    }
    file
}

/// Tells a file from another that was later given its name.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}

/// Elsewhere a replaced file shows only by its length.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> u64 {
    0
}

/// Makes the names in a directory durable, on systems that ask for that and can do it.
fn sync_dir(dir: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    File::open(dir)?.sync_all().or_else(|error| match error.kind() {
        // What some network and FUSE file systems answer.
        io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}
