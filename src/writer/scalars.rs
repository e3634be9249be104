//! The methods that log scalars.

use super::{SummaryWriter, Target};
use crate::number::{overflows_f32, to_f32, to_f64};
use crate::pipeline::Label;
use crate::store::sub_run_path;
use crate::{Metric, Number, Result, Step, Tag};

impl SummaryWriter {
    /// Logs one number. This takes some nanoseconds, and allocates nothing.
    ///
    /// The value is stored as an `f32`, the only type that both of TensorBoard's loaders show. So
    /// integers above 2²⁴ are rounded (16,777,217 becomes 16,777,216), and anything beyond
    /// 3.4 × 10³⁸ becomes infinite, with one warning per tag. NaN and the infinities are kept.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// writer.add_scalar("train/loss", 0.25_f32, 1)?;
    /// writer.add_scalar("batch_size", 64_usize, 1)?;
    /// writer.add_scalar("overflowed", false, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn add_scalar<'a>(
        &self,
        tag: impl Into<Tag<'a>>,
        value: impl Number,
        step: impl Into<Step>,
    ) -> Result<()> {
        let Some(run) = &self.run else { return Ok(()) };
        let (tag, step) = (tag.into(), step.into());
        let label = run.label(&tag, step)?;
        if overflows_f32(value) {
            return run.add_scalars(&[(label, to_f64(value))], step);
        }
        if let Some(copy) = run.key_metrics.copy_of(label) {
            let both = [label, copy].map(|label| (label, to_f32(value)));
            return run.pipeline.push_scalars(&both, step.given_time());
        }
        run.pipeline.push_scalar(label, step.given_time(), to_f32(value))
    }

    /// Logs several numbers, each under its own tag, with one step and one time.
    ///
    /// Either all are accepted or none is. [`Scalar`](crate::Scalar) lets a list mix number types.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// writer.add_metrics([("loss", 0.3), ("accuracy", 0.9)], 1)?;
    ///
    /// let metrics = std::collections::HashMap::from([("loss".to_owned(), 0.2)]);
    /// writer.add_metrics(&metrics, 2)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_metrics<'a>(
        &self,
        metrics: impl IntoIterator<Item = impl Into<Metric<'a>>>,
        step: impl Into<Step>,
    ) -> Result<()> {
        let Some(run) = &self.run else { return Ok(()) };
        let step = step.into();
        let mut metrics: Vec<Metric<'_>> = metrics.into_iter().map(Into::into).collect();
        // A hash map's order changes from run to run, and the file should not.
        metrics.sort_by(|a, b| a.tag.name().cmp(b.tag.name()));
        let labelled =
            metrics.iter().map(|Metric { tag, value }| Ok((run.label(tag, step)?, *value)));
        run.add_scalars(&labelled.collect::<Result<Vec<_>>>()?, step)
    }

    /// Logs several numbers on one chart.
    ///
    /// As in PyTorch, each goes under `tag` in a [sub-run](Self::sub_run) named `<tag>_<key>`, with
    /// any `/` in the tag turned into `_`. A `/` in a key makes a folder. Either all are accepted or
    /// none is.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// writer.add_scalars("loss", [("train", 0.3), ("valid", 0.4)], 1)?;
    /// writer.flush()?;
    /// assert!(dir.path().join("loss_valid").is_dir());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_scalars<'a, 'k>(
        &self,
        tag: impl Into<Tag<'a>>,
        values: impl IntoIterator<Item = impl Into<Metric<'k>>>,
        step: impl Into<Step>,
    ) -> Result<()> {
        let Some(run) = &self.run else { return Ok(()) };
        let (tag, step) = (tag.into(), step.into());
        let label = run.label(&tag, step)?;
        let prefix = label.tag.replace('/', "_");
        // Every name is checked before any sub-run is made.
        let paths = values.into_iter().map(Into::into).map(|Metric { tag: key, value }| {
            let below = sub_run_path(&run.dir, &format!("{prefix}_{}", key.name()));
            Ok((run.path.join(below.map_err(|error| error.for_tag(label.tag))?), value))
        });
        let labelled = paths
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .map(|(path, value)| Ok((Label { run: run.pipeline.sub_run(&path)?, ..label }, value)));
        run.add_scalars(&labelled.collect::<Result<Vec<_>>>()?, step)
    }
}

impl Target {
    /// Logs all of the values or none, and warns of any that is too large to be stored.
    #[inline(never)]
    pub(super) fn add_scalars(&self, values: &[(Label<'_>, f64)], step: Step) -> Result<()> {
        let copies = values
            .iter()
            .filter_map(|&(label, value)| Some((self.key_metrics.copy_of(label)?, value)));
        let all = values.iter().copied().chain(copies);
        let stored: Vec<_> = all.map(|(label, value)| (label, to_f32(value))).collect();
        self.pipeline.push_scalars(&stored, step.given_time())?;
        for &(label, value) in values.iter().filter(|(_, value)| overflows_f32(value)) {
            self.warn(label, self.warnings.note_overflow(label, value));
        }
        Ok(())
    }
}
