//! What counts as an event file.

use std::path::{Path, PathBuf};

use crate::store::Listed;

/// One of a run's files, as it was when listed.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # tensorlog::SummaryWriter::new(&dir)?.add_scalar("loss", 0.5, 1)?;
/// for file in tensorlog::read::Run::open(&dir)?.files()? {
///     assert_eq!(file.size(), std::fs::metadata(file.path())?.len());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventFile {
    pub(super) path: PathBuf,
    pub(super) size: u64,
}

impl EventFile {
    /// The run's path joined with the file's name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// TensorBoard's rule: the word can be anywhere in the name.
pub(super) fn is_event_file(entry: &Listed) -> bool {
    entry.len.is_some() && entry.name.to_string_lossy().contains("tfevents")
}
