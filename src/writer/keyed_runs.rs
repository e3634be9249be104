//! The sub-runs of [`add_scalars`](super::SummaryWriter::add_scalars), by tag and key.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::Target;
use crate::pipeline::RunId;
use crate::store::sub_run_path;
use crate::{Metric, Result};

/// Remembers each sub-run, because making and checking its path costs more than logging to it.
#[derive(Default)]
pub(super) struct KeyedRuns(Mutex<HashMap<Box<str>, RunsByKey>>);

type RunsByKey = HashMap<Box<str>, RunId>;

impl Target {
    /// Puts each metric's sub-run beside it, and makes those that are new.
    pub(super) fn find_keyed_runs(
        &self,
        tag: &str,
        metrics: &mut [(Metric<'_>, RunId)],
    ) -> Result<()> {
        // In a forked child, a thread that no longer exists may hold the lock.
        self.pipeline.queue()?;
        let mut known = self.keyed_runs.0.lock().unwrap_or_else(PoisonError::into_inner);
        let recall = |runs: &RunsByKey| {
            metrics
                .iter_mut()
                .try_for_each(|(key, run)| runs.get(key.tag.name()).map(|id| *run = *id))
        };
        if known.get(tag).and_then(recall).is_some() {
            return Ok(());
        }
        // Every name is checked before any sub-run is made.
        let prefix = tag.replace('/', "_");
        let paths = metrics
            .iter()
            .map(|(key, _)| sub_run_path(&self.dir, &format!("{prefix}_{}", key.tag.name())));
        let paths: Vec<_> = paths.collect::<Result<_>>().map_err(|error| error.for_tag(tag))?;
        for ((key, run), path) in metrics.iter_mut().zip(paths) {
            *run = self.pipeline.sub_run(&self.path.join(path))?;
            known.entry(tag.into()).or_default().insert(key.tag.name().into(), *run);
        }
        Ok(())
    }
}
