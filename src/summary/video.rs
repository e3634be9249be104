//! Frames as an animated GIF, for the Images dashboard. TensorBoard has none for video.

use std::ops::RangeInclusive;

use gif::{DisposalMethod, Encoder, EncodingError, Frame, Repeat};

use super::raster::{Frames, Order, Pixels, Raster, codec_error};
use crate::draft::{Content, Draft};
use crate::error::ensure;
use crate::number::to_f64;
use crate::{Number, Result};

/// Browsers slow a faster GIF down to 10 frames a second.
const MAX_FPS: f64 = 50.0;
/// A frame's delay is 16 bits of hundredths of a second.
const MIN_FPS: f64 = 0.01;
/// About how many pixels of a frame choose its palette. With fewer, smooth shades come out banded.
const PALETTE_SAMPLES: usize = 8000;

/// Frames for [`add_video`](crate::SummaryWriter::add_video). Pixels are read as in an
/// [`Image`](crate::Image).
///
/// A frame with more than 256 colours is reduced to that many, and alpha is all or nothing.
///
/// ```
/// use tensorlog::{SummaryWriter, Video};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
/// let frames = vec![0.5_f32; 20 * 3 * 16 * 16];
///
/// writer.add_video("rollout", Video::tchw(&frames, [20, 3, 16, 16]).fps(10), 1)?;
/// writer.add_video("dream", Video::thwc(&frames, [20, 16, 16, 3]).range(-1.0..=1.0), 1)?;
/// writer.add_video("saliency", Video::thwc(&frames, [60, 16, 16, 1]).normalize(), 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Video<'a> {
    pixels: Pixels<'a>,
    fps: f64,
}

impl<'a> Video<'a> {
    /// Pixels of the shape `[frames, channels, height, width]`.
    pub fn tchw(pixels: &'a [impl Number], shape: [usize; 4]) -> Self {
        Self::new(Pixels::new(pixels, Order::Chw, shape))
    }

    /// Pixels of the shape `[frames, height, width, channels]`.
    pub fn thwc(pixels: &'a [impl Number], shape: [usize; 4]) -> Self {
        Self::new(Pixels::new(pixels, Order::Hwc, shape))
    }

    fn new(pixels: Pixels<'a>) -> Self {
        Self { pixels, fps: 4.0 }
    }

    /// Frames a second. The default is 4. A GIF plays at 50 at most, so more is slowed to that.
    pub fn fps(self, fps: impl Number) -> Self {
        Self { fps: to_f64(fps), ..self }
    }

    /// The values that are drawn as black and as white.
    pub fn range(mut self, range: RangeInclusive<impl Number>) -> Self {
        self.pixels.set_range(range);
        self
    }

    /// Takes the [range](Self::range) from the least and greatest finite value in any frame.
    pub fn normalize(mut self) -> Self {
        self.pixels.normalize();
        self
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        let (fps, (_, size)) = (self.fps, self.pixels.check()?);
        ensure!(
            fps.is_finite() && fps >= MIN_FPS,
            "the frame rate is {fps}; expected at least {MIN_FPS}"
        );
        ensure!(
            size.height.max(size.width) <= u16::MAX.into(),
            "the frames are {} by {}; expected at most {} a side",
            size.width,
            size.height,
            u16::MAX
        );
        let frames = self.pixels.frames()?;
        let warning = frames.warning.clone();
        let draft = Draft::deferred(frames.bytes(), move || {
            let file = gif(&frames, fps.min(MAX_FPS)).map_err(codec_error)?;
            Ok(Content::Values(vec![size.image(file)]))
        });
        // Choosing a frame's palette takes milliseconds however small the frame is.
        Ok(Draft { warning, ..draft.slow() })
    }
}

fn gif(frames: &Frames, fps: f64) -> Result<Vec<u8>, EncodingError> {
    let (width, height) = (frames.size.width as u16, frames.size.height as u16);
    let mut encoder = Encoder::new(Vec::new(), width, height, &[])?;
    encoder.set_repeat(Repeat::Infinite)?;
    // Rounding each frame's start, not its length, keeps the whole clip on time.
    let start = |index: usize| (index as f64 * 100.0 / fps).round();
    for (index, raster) in frames.rasters().enumerate() {
        let Raster { size, mut bytes } = raster.into_color();
        let stride = (size.width * size.height / PALETTE_SAMPLES).clamp(1, 30) as i32;
        let mut frame = match size.channels {
            3 => Frame::from_rgb_speed(width, height, &bytes, stride),
            _ => {
                // A GIF has one transparent colour, so all transparent pixels must be alike.
                bytes.chunks_mut(4).filter(|pixel| pixel[3] < 128).for_each(|pixel| pixel.fill(0));
                Frame::from_rgba_speed(width, height, &mut bytes, stride)
            }
        };
        frame.delay = (start(index + 1) - start(index)) as u16;
        frame.dispose = DisposalMethod::Background;
        encoder.write_frame(&frame)?;
    }
    encoder.into_inner()
}
