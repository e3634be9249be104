//! A batch of pictures as one grid.

use std::ops::RangeInclusive;

use super::raster::{Order, Pixels, Size};
use super::shape;
use crate::draft::{Draft, check_event_bytes};
use crate::error::ensure;
use crate::{Number, Result};

/// A batch of pictures for [`add_images`](crate::SummaryWriter::add_images), or for the
/// [sprites](crate::Embedding::sprites) of an embedding. Pixels are read as in an
/// [`Image`](crate::Image).
///
/// ```
/// use tensorlog::{Images, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
/// let batch = vec![0.25_f32; 16 * 3 * 8 * 8];
///
/// writer.add_images("batch", Images::nchw(&batch, [16, 3, 8, 8]).range(-1.0..=1.0), 1)?;
/// let filters = Images::nhwc(&batch, [16, 8, 8, 3]).normalize().columns(4).gap(1);
/// writer.add_images("filters", filters, 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Images<'a> {
    pub(super) pixels: Pixels<'a>,
    columns: usize,
    gap: usize,
}

impl<'a> Images<'a> {
    /// Pixels of the shape `[count, channels, height, width]`.
    pub fn nchw(pixels: &'a [impl Number], shape: [usize; 4]) -> Self {
        Self::new(Pixels::new(pixels, Order::Chw, shape))
    }

    /// Pixels of the shape `[count, height, width, channels]`.
    pub fn nhwc(pixels: &'a [impl Number], shape: [usize; 4]) -> Self {
        Self::new(Pixels::new(pixels, Order::Hwc, shape))
    }

    fn new(pixels: Pixels<'a>) -> Self {
        Self { pixels, columns: 8, gap: 0 }
    }

    /// The values that are drawn as black and as white.
    pub fn range(mut self, range: RangeInclusive<impl Number>) -> Self {
        self.pixels.set_range(range);
        self
    }

    /// Takes the [range](Self::range) from the least and greatest finite value in the batch.
    pub fn normalize(mut self) -> Self {
        self.pixels.normalize();
        self
    }

    /// The most pictures in a row of the grid. The default is 8.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    /// Blank pixels between the pictures of the grid. The default is none.
    pub fn gap(self, pixels: usize) -> Self {
        Self { gap: pixels, ..self }
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        let (count, size) = self.pixels.check()?;
        ensure!(self.columns > 0, "there are 0 columns; expected at least 1");
        let (columns, gap) = (self.columns.min(count), if count > 1 { self.gap } else { 0 });
        let extent = |cells: usize, cell: usize| {
            (cells - 1).saturating_mul(gap).saturating_add(cells * cell)
        };
        let (height, width) =
            (extent(count.div_ceil(columns), size.height), extent(columns, size.width));
        check_event_bytes(shape::size(&[height, width, size.channels])?)?;

        let (frames, sheet) = (self.pixels.frames()?, Size { height, width, ..size });
        let (bytes, warning) = (frames.bytes(), frames.warning.clone());
        let finish = move || frames.tile(sheet, columns, gap).png_content();
        Ok(Draft { warning, ..Draft::deferred(bytes, finish) })
    }
}
