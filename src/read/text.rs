//! Logged text.

use super::Tensor;

/// One piece of Markdown, or a table of them.
///
/// ```
/// use tensorlog::read::{Run, Value};
/// # let dir = tempfile::tempdir()?;
/// tensorlog::SummaryWriter::new(&dir)?.add_text("notes", "**done**", 0)?;
///
/// let event = Run::open(&dir)?.events().next().unwrap()?;
/// let Value::Text(text) = event.value() else { panic!("not text") };
/// assert_eq!(text.cells(), ["**done**"]);
/// assert!(text.shape().is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    shape: Box<[usize]>,
    cells: Box<[String]>,
}

impl Text {
    /// Empty for one piece of text (`[1]` if PyTorch wrote it), and rows and columns for a table.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The pieces, row by row.
    pub fn cells(&self) -> &[String] {
        &self.cells
    }

    /// `None` unless every cell is UTF-8, so that no byte is lost.
    pub(super) fn from_tensor(tensor: &Tensor) -> Option<Self> {
        let cells = tensor.strings()?.iter().map(|cell| String::from_utf8(cell.clone()).ok());
        Some(Self { shape: tensor.shape().into(), cells: cells.collect::<Option<_>>()? })
    }
}
