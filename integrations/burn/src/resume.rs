//! Finds the step from which a split's batches go on. Burn tells a logger nothing of a resume.

use std::path::{Path, PathBuf};
use std::{fs, io};

use burn_train::metric::store::Split;
use tensorlog::SummaryWriter;
use tensorlog::read::Run;

use crate::charts::run_name;
use crate::report::report;

/// Holds the batch step at which an epoch ended, beside Burn's metric files for that epoch.
///
/// Counting the lines of those files is not enough. In data-parallel training, a worker's last batch
/// can arrive after the epoch's summary, and Burn then starts the files again.
const LAST_STEP_FILE: &str = "tensorlog-step.txt";

/// The files in which one split records where its epochs ended.
pub(crate) struct EpochEnds {
    split_dir: PathBuf,
}

impl EpochEnds {
    pub(crate) fn new(artifact_dir: &Path, split: &Split) -> Self {
        Self { split_dir: artifact_dir.join(split.to_string()) }
    }

    /// Gives `None` if the epoch never ended, or was trained by a release that kept no such file.
    pub(crate) fn last_step(&self, epoch: usize) -> Option<usize> {
        fs::read_to_string(self.epoch_dir(epoch).join(LAST_STEP_FILE)).ok()?.trim().parse().ok()
    }

    pub(crate) fn record(&self, epoch: usize, last_step: usize) {
        let dir = self.epoch_dir(epoch);
        let path = dir.join(LAST_STEP_FILE);
        let written =
            fs::create_dir_all(dir).and_then(|()| fs::write(&path, last_step.to_string()));
        if let Err(error) = written {
            report(format_args!(
                "cannot write {}: {error}; a resume from this epoch may hide earlier points",
                path.display()
            ));
        }
    }

    fn epoch_dir(&self, epoch: usize) -> PathBuf {
        self.split_dir.join(format!("epoch-{epoch}"))
    }
}

/// The last batch step of an earlier run in the same log directory, if that run ended no epoch.
///
/// Reinforcement learning stays in epoch 1 for good, so this is how its resume looks.
pub(crate) fn last_step_without_epochs(
    writer: &SummaryWriter,
    split: &Split,
) -> tensorlog::Result<Option<usize>> {
    // The earlier run may have used this writer, and `purge_step` hides points once a run is open.
    writer.sub_run(run_name("batch", split))?;
    writer.flush()?;
    match last_step(writer, &run_name("epoch", &Split::Train))? {
        Some(_) => Ok(None),
        None => last_step(writer, &run_name("batch", split)),
    }
}

fn last_step(writer: &SummaryWriter, run_name: &str) -> tensorlog::Result<Option<usize>> {
    let Some(log_dir) = writer.log_dir() else { return Ok(None) };
    match Run::open(log_dir.join(run_name)) {
        Ok(run) => Ok(run.last_step()?.and_then(|step| step.try_into().ok())),
        Err(error) if error.io_error().is_some_and(is_missing) => Ok(None),
        Err(error) => Err(error),
    }
}

fn is_missing(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}
