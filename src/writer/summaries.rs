//! The methods that log everything but scalars.

use super::SummaryWriter;
use crate::{Histogram, Number, Result, Step, Tag};

impl SummaryWriter {
    /// Logs the distribution of some values, for the Histograms and Distributions dashboards.
    ///
    /// The values are counted during the call, in linear time and without being copied. NaNs and
    /// infinities are left out, with one warning per tag: a diverged model does not end the job.
    ///
    /// Edges are written as `f64`. TensorBoard's Python loader rounds them to `f32`, so there it
    /// cannot tell apart values that agree to seven digits.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let weights = vec![0.1_f32, -0.4, 0.25, 0.0];
    /// writer.add_histogram("layer1/weights", &weights, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_histogram<'a, 'v, T: Number + 'v>(
        &self,
        tag: impl Into<Tag<'a>>,
        values: impl Into<Histogram<'v, T>>,
        step: impl Into<Step>,
    ) -> Result<()> {
        self.add(tag.into(), step.into(), |_| values.into().draft())
    }
}
