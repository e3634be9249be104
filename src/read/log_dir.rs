//! Finds the runs below a directory.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Run;
use super::file::is_event_file;
use crate::error::ensure;
use crate::store::{self, Listed, Store};
use crate::{Error, Result};

const MAX_DEPTH: usize = 100;
const MAX_DIRECTORIES: usize = 1_000_000;

/// The runs at and below a directory, as `tensorboard --logdir` finds them.
///
/// ```
/// use tensorlog::{SummaryWriter, read::LogDir};
/// # let dir = tempfile::tempdir()?;
/// SummaryWriter::new(dir.path().join("exp1/train"))?.add_scalar("loss", 0.5, 1)?;
///
/// let logs = LogDir::open(&dir)?;
/// assert_eq!(logs.runs()[0].name(), "exp1/train");
/// assert!(logs.run("exp2").is_none());
/// assert!(logs.unreadable().is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LogDir {
    runs: Vec<Run>,
    unreadable: Vec<Error>,
}

impl LogDir {
    /// Lists `path` and the directories below it. Links are followed, but not round a loop.
    ///
    /// # Errors
    ///
    /// If `path` cannot be listed, or holds more than a million directories or 100 levels of them.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let found = Self { runs: Vec::new(), unreadable: Vec::new() };
        let mut walk = Walk { store: store::open(path)?, ancestors: Vec::new(), visited: 0, found };
        let listing = walk.list(path)?;
        walk.visit(path, ".", listing).map_err(|error| error.at_path(path))?;
        walk.found.runs.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(walk.found)
    }

    /// Every directory that holds an event file, in order of name.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The run with this [name](Run::name).
    pub fn run(&self, name: &str) -> Option<&Run> {
        self.runs.get(self.runs.binary_search_by(|run| run.name().cmp(name)).ok()?)
    }

    /// An error for each subdirectory that could not be listed, and so may hide runs.
    pub fn unreadable(&self) -> &[Error] {
        &self.unreadable
    }
}

struct Walk {
    store: Arc<dyn Store>,
    /// The directories above the one being visited, each with its subdirectories.
    ancestors: Vec<(PathBuf, Vec<OsString>)>,
    visited: usize,
    found: LogDir,
}

struct Listing {
    is_run: bool,
    subdirectories: Vec<OsString>,
}

impl Walk {
    fn list(&self, dir: &Path) -> Result<Listing> {
        let listed = self.store.list(dir).map_err(|error| Error::io("list", dir, error))?;
        let is_run = listed.iter().any(is_event_file);
        let directories = listed.into_iter().filter(|entry| entry.len.is_none());
        let mut subdirectories: Vec<_> = directories.map(|Listed { name, .. }| name).collect();
        subdirectories.sort();
        Ok(Listing { is_run, subdirectories })
    }

    fn visit(&mut self, dir: &Path, name: &str, listing: Listing) -> Result<()> {
        self.visited += 1;
        ensure!(self.visited <= MAX_DIRECTORIES, "holds over {MAX_DIRECTORIES} directories");
        ensure!(self.ancestors.len() <= MAX_DEPTH, "holds directories over {MAX_DEPTH} deep");
        if listing.is_run {
            self.found.runs.push(Run::new(self.store.clone(), dir, name));
        }
        let prefix = if self.ancestors.is_empty() { String::new() } else { format!("{name}/") };
        self.ancestors.push((dir.to_owned(), listing.subdirectories.clone()));
        for child in listing.subdirectories {
            let path = dir.join(&child);
            match self.list(&path) {
                Ok(listing) if self.closes_a_loop(&path, &listing) => {}
                Ok(listing) => {
                    self.visit(&path, &format!("{prefix}{}", child.display()), listing)?
                }
                Err(error) => self.found.unreadable.push(error),
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    /// A store does not say what is a link. But a directory that looks like its ancestor is that
    /// ancestor if the way from one to the other can be repeated, and in the end is stopped by the
    /// system's limit on links rather than by a missing name.
    fn closes_a_loop(&self, dir: &Path, listing: &Listing) -> bool {
        let lookalikes = self.ancestors.iter().filter(|(_, seen)| *seen == listing.subdirectories);
        lookalikes.filter_map(|(ancestor, _)| dir.strip_prefix(ancestor).ok()).any(|lap| {
            let mut path = dir.to_owned();
            let failure = (0..MAX_DEPTH).find_map(|laps| {
                path.push(lap);
                Some((laps, self.store.list(&path).err()?.kind()))
            });
            failure.is_some_and(|(laps, kind)| laps > 0 && kind != io::ErrorKind::NotFound)
        })
    }
}
