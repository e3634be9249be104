//! The methods that draw figures.

use super::SummaryWriter;
use crate::{ConfusionMatrix, Heatmap, Result, Step, Tag};

impl SummaryWriter {
    /// Logs a matrix as a heat map with a colour bar, for the Images dashboard.
    ///
    /// The call reduces each value to a byte. The figure is drawn off the calling thread.
    ///
    /// ```
    /// use tensorlog::{Heatmap, SummaryWriter};
    /// # let dir = tempfile::tempdir()?;
    /// let writer = SummaryWriter::new(&dir)?;
    /// let weights = [0.5, -1.0, 0.0, 2.0, 0.25, -0.75];
    /// writer.add_heatmap("weights", Heatmap::new(&weights, [2, 3]), 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_heatmap<'a>(
        &self,
        tag: impl Into<Tag<'a>>,
        heatmap: Heatmap<'_>,
        step: impl Into<Step>,
    ) -> Result<()> {
        self.add(tag.into(), step.into(), |_| heatmap.draft())
    }

    /// Logs a figure of which classes are taken for which, for the Images dashboard.
    ///
    /// The call counts the examples. The figure is drawn off the calling thread.
    ///
    /// ```
    /// use tensorlog::{ConfusionMatrix, SummaryWriter};
    /// # let dir = tempfile::tempdir()?;
    /// let writer = SummaryWriter::new(&dir)?;
    /// let matrix = ConfusionMatrix::new(&[0, 1, 1], &[0, 1, 0]).labels(&["ham", "spam"]);
    /// writer.add_confusion_matrix("confusion", matrix, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_confusion_matrix<'a>(
        &self,
        tag: impl Into<Tag<'a>>,
        matrix: ConfusionMatrix<'_>,
        step: impl Into<Step>,
    ) -> Result<()> {
        self.add(tag.into(), step.into(), |_| matrix.draft())
    }
}
