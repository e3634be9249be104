//! A directory of event files.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::is_event_file;
use super::{EventFile, Events, HParam, Kind, Scalars, Series, Value};
use crate::store::{self, Store};
use crate::{Error, Result};

/// One directory's event files, read in order of name as TensorBoard reads them.
///
/// A `Run` holds no data. Each call reads the directory as it then is.
///
/// ```
/// use tensorlog::{SummaryWriter, read::Run};
/// # let dir = tempfile::tempdir()?;
/// SummaryWriter::new(&dir)?.add_scalar("loss", 0.5, 7)?;
///
/// let run = Run::open(&dir)?;
/// assert_eq!((run.name(), run.path()), (".", dir.path()));
/// assert_eq!(run.files()?.len(), 1);
/// assert_eq!(run.tags()?[0].tag(), "loss");
/// assert_eq!(run.events().count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Run {
    store: Arc<dyn Store>,
    path: PathBuf,
    name: String,
}

impl Run {
    /// The run in the directory `path`, which need not hold an event file yet.
    ///
    /// # Errors
    ///
    /// If `path` cannot be listed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let run = Self::new(store::open(path.as_ref())?, path.as_ref(), ".");
        run.files()?;
        Ok(run)
    }

    pub(super) fn new(store: Arc<dyn Store>, path: &Path, name: &str) -> Self {
        Self { store, path: path.to_owned(), name: name.to_owned() }
    }

    /// The path below the directory that was opened, joined by `/`, or `.` for that directory.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The run's directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The event files, in the order that they are read.
    ///
    /// # Errors
    ///
    /// If the directory cannot be listed.
    pub fn files(&self) -> Result<Vec<EventFile>> {
        let listed = self.store.list(&self.path);
        let mut listed = listed.map_err(|error| Error::io("list", &self.path, error))?;
        listed.retain(is_event_file);
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        let files = listed.into_iter().map(|file| EventFile {
            path: self.path.join(file.name),
            size: file.len.unwrap_or_default(),
        });
        Ok(files.collect())
    }

    pub(super) fn read(&self, file: &Path, offset: u64) -> Result<Box<dyn Read + Send>> {
        self.store.read(file, offset).map_err(|error| Error::io("open", file, error))
    }

    /// Streams the run's events in the order that they were logged.
    pub fn events(&self) -> Events {
        Events::new(self.clone())
    }

    /// Streams one tag's scalars. [`Scalars`] has an example.
    pub fn scalars(&self, tag: &str) -> Scalars {
        Scalars::new(self.events().tags([tag]))
    }

    /// Reads the whole run, passing over damage, and sums up each tag.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    pub fn tags(&self) -> Result<Vec<Series>> {
        self.events().on_damage(drop).summarize()
    }

    /// The highest step that has a value, for resuming. Damage and purged values are passed over.
    ///
    /// Hyperparameters, graphs and chart layouts belong to no step, and do not count.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    ///
    /// ```
    /// use tensorlog::{SummaryWriter, read::Run};
    /// # let dir = tempfile::tempdir()?;
    /// assert_eq!(Run::open(&dir)?.last_step()?, None);
    /// SummaryWriter::new(&dir)?.add_scalar("loss", 0.5, 41)?;
    /// assert_eq!(Run::open(&dir)?.last_step()?, Some(41));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn last_step(&self) -> Result<Option<i64>> {
        self.events().on_damage(drop).try_fold(None, |last, event| {
            let event = event?;
            let stepless = match event.kind() {
                Kind::HParams | Kind::Status | Kind::Graph | Kind::Other => true,
                Kind::Tensor => event.plugin() == Some("custom_scalars"),
                _ => false,
            };
            Ok(if stepless { last } else { last.max(Some(event.step())) })
        })
    }

    /// The hyperparameters that TensorBoard shows: the first that were logged, if any were.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    ///
    /// ```
    /// use tensorlog::read::{HParam, Run};
    /// use tensorlog::{HParams, SummaryWriter};
    /// # let dir = tempfile::tempdir()?;
    /// SummaryWriter::new(&dir)?.add_hparams(HParams::new().set("lr", 0.01))?;
    ///
    /// assert_eq!(Run::open(&dir)?.hparams()?["lr"], HParam::Number(0.01));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn hparams(&self) -> Result<BTreeMap<String, HParam>> {
        for event in self.events().keep_purged().on_damage(drop) {
            if let Value::HParams(hparams) = event?.into_value() {
                return Ok(hparams);
            }
        }
        Ok(BTreeMap::new())
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("name", &self.name).field("path", &self.path).finish()
    }
}
