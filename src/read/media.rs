//! Images and sounds, as the files that were logged.

use std::fmt;

use super::tensor::Tensor;

/// An image or sound file, still encoded.
///
/// ```
/// # #[cfg(feature = "media")] {
/// use tensorlog::read::{Run, Value};
/// use tensorlog::{Image, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// SummaryWriter::new(&dir)?.add_image("x", Image::hw(&[0u8, 255], [1, 2]), 0)?;
///
/// let event = Run::open(&dir)?.events().next().unwrap()?;
/// let Value::Images(images) = event.value() else { panic!("not an image") };
/// assert_eq!(images[0].extension(), Some("png"));
/// assert!(images[0].bytes().starts_with(b"\x89PNG"));
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Media(pub(super) Vec<u8>);

impl Media {
    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// `png`, `jpg`, `gif`, `bmp` or `wav`, if the file starts as one of those does.
    pub fn extension(&self) -> Option<&'static str> {
        match self.bytes() {
            [0x89, b'P', b'N', b'G', ..] => Some("png"),
            [0xff, 0xd8, 0xff, ..] => Some("jpg"),
            [b'G', b'I', b'F', b'8', ..] => Some("gif"),
            [b'B', b'M', ..] => Some("bmp"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => Some("wav"),
            _ => None,
        }
    }

    pub(super) fn images(tensor: &Tensor) -> Option<Vec<Self>> {
        let ([_], [_width, _height, files @ ..]) = (tensor.shape(), tensor.strings()?) else {
            return None;
        };
        Some(files.iter().cloned().map(Self).collect())
    }

    /// A row holds a clip and, in the two-column form, a label that TensorBoard never shows.
    pub(super) fn clips(tensor: &Tensor) -> Option<Vec<Self>> {
        let columns = match tensor.shape() {
            [_] => 1,
            [_, 2] => 2,
            _ => return None,
        };
        Some(tensor.strings()?.iter().step_by(columns).cloned().map(Self).collect())
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Media({} bytes of {})", self.0.len(), self.extension().unwrap_or("data"))
    }
}
