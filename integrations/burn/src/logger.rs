//! Burn's metric logger.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use burn_train::logger::{FileMetricLogger, MetricLogger};
use burn_train::metric::store::{EpochSummary, MetricsUpdate, Split};
use burn_train::metric::{MetricDefinition, NumericEntry};
use tensorlog::SummaryWriter;

use crate::charts::Charts;
use crate::metrics::Metrics;
use crate::report::report;

/// Charts Burn's numeric metrics in TensorBoard.
///
/// A metric named `Loss` gets two charts, each with training and validation on it:
///
/// | Tag | Runs, below the writer's directory | Step |
/// |---|---|---|
/// | `Loss/epoch` | `epoch/train`, `epoch/valid` | The epoch, as in Burn's checkpoint names |
/// | `Loss/batch` | `batch/train`, `batch/valid` | The split's batches so far, from 1 |
///
/// Registering any logger removes Burn's own, whose files early stopping, best-checkpoint keeping
/// and the summary all read. So this one writes those files too: do not add a `FileMetricLogger`.
///
/// ```
/// use burn::train::logger::MetricLogger;
/// use burn::train::metric::store::{EpochSummary, MetricsUpdate, NumericMetricUpdate, Split};
/// use burn::train::metric::*;
/// use tensorlog_burn::TensorBoardLogger;
/// # let dir = tempfile::tempdir()?;
/// # let (log_dir, artifact_dir) = (dir.path().join("runs"), dir.path().join("artifacts"));
/// let writer = tensorlog::SummaryWriter::new(&log_dir)?;
/// let mut logger = TensorBoardLogger::new(&writer, &artifact_dir);
///
/// // Once given to `with_metric_logger`, it gets calls like these from Burn.
/// let (id, loss) = (MetricId::new(LossMetric::new().name()), NumericEntry::Final(0.25));
/// logger.log_metric_definition(MetricDefinition::new(id.clone(), &LossMetric::new()));
/// let entry = MetricEntry::new(id, SerializedEntry::new(String::new(), loss.serialize()));
/// let update = MetricsUpdate::new(vec![], vec![NumericMetricUpdate::new(entry, Some(loss), None)]);
/// logger.log(update, 1, &Split::Valid);
/// logger.log_epoch_summary(EpochSummary::new(1, Split::Valid));
///
/// writer.flush()?;
/// assert!(log_dir.join("epoch/valid").is_dir());
/// assert!(artifact_dir.join("valid/epoch-1/Loss.log").is_file());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Resuming
///
/// Use the same two directories as before. Batches are counted on from Burn's files, and points
/// that an earlier run logged after the checkpoint are hidden, as by
/// [`purge_step`](tensorlog::Builder::purge_step). Starting again from epoch 1 hides them all.
///
/// # Failures
///
/// If the writer refuses a value, training goes on. The cause goes to standard error and to
/// Burn's `experiment.log`, and at the end of the epoch so does the number of values left out.
pub struct TensorBoardLogger {
    writer: SummaryWriter,
    files: FileMetricLogger,
    metrics: Metrics,
    charts: HashMap<Split, Charts>,
}

impl TensorBoardLogger {
    /// A logger that charts through `writer`, and keeps Burn's metric files in `artifact_dir`.
    ///
    /// That must be the directory given to `SupervisedTraining::new`, because Burn's summary looks
    /// for them there. With a disabled writer, only those files are written.
    pub fn new(writer: &SummaryWriter, artifact_dir: impl AsRef<Path>) -> Self {
        Self {
            writer: writer.clone(),
            files: FileMetricLogger::new(artifact_dir),
            metrics: Metrics::default(),
            charts: HashMap::new(),
        }
    }

    /// Burn tells a logger nothing of a resume, except that the first epoch is not 1.
    fn start_charts(&mut self, epoch: usize, split: &Split) -> Charts {
        let counts: Vec<_> = (1..epoch).map(|epoch| self.count_batches(epoch, split)).collect();
        if let Some(index) = counts.iter().position(Option::is_none) {
            report(format_args!(
                "resuming at epoch {epoch}, but the artifact directory has no {split} metrics for \
                 epoch {}; batch steps will be too low, and replace earlier points in TensorBoard",
                index + 1
            ));
        }
        Charts::new(&self.writer, split, counts.into_iter().flatten().sum())
    }

    /// A metric's file has an entry for each batch, if it has a value then, and one for the epoch.
    fn count_batches(&mut self, epoch: usize, split: &Split) -> Option<usize> {
        let files = self.metrics.names().map(|name| self.files.read_numeric(name, epoch, split));
        files.flatten().map(|entries| entries.len()).max()?.checked_sub(1)
    }
}

impl MetricLogger for TensorBoardLogger {
    fn log_metric_definition(&mut self, definition: MetricDefinition) {
        self.metrics.define(&definition);
        self.files.log_metric_definition(definition);
    }

    fn log(&mut self, update: MetricsUpdate, epoch: usize, split: &Split) {
        if self.writer.is_enabled() && !update.entries_numeric.is_empty() {
            let mut charts =
                self.charts.remove(split).unwrap_or_else(|| self.start_charts(epoch, split));
            charts.add(self.metrics.reading(&update.entries_numeric));
            self.charts.insert(split.clone(), charts);
        }
        self.files.log(update, epoch, split);
    }

    fn log_epoch_summary(&mut self, summary: EpochSummary) {
        if let Some(charts) = self.charts.get_mut(&summary.split) {
            charts.end_epoch(summary.epoch_number);
        }
        self.files.log_epoch_summary(summary);
    }

    fn read_numeric(
        &mut self,
        name: &str,
        epoch: usize,
        split: &Split,
    ) -> Result<Vec<NumericEntry>, String> {
        self.files.read_numeric(name, epoch, split)
    }
}

impl fmt::Debug for TensorBoardLogger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorBoardLogger").field("writer", &self.writer).finish_non_exhaustive()
    }
}
