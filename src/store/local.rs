//! The local file system as a store.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::{Listed, Store};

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
}
