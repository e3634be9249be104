//! Where event files live: a local disk or an object store, behind one trait.

mod local;
mod location;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;

pub(crate) use location::open;

/// A place that holds directories of files. Paths are whole: `runs/a/x` or `s3://bucket/a/x`.
pub(crate) trait Store: Send + Sync {
    /// What is directly inside `dir`, in no order.
    fn list(&self, dir: &Path) -> io::Result<Vec<Listed>>;

    /// The bytes of a file from `offset` on, unbuffered. An offset past the end gives none.
    fn read(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>>;
}

/// One thing in a directory.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) name: OsString,
    /// The length of a file, or `None` for a directory.
    pub(crate) len: Option<u64>,
}
