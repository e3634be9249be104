//! Text, for the Text dashboard, which renders everything as Markdown.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::labels::shown;
use crate::Result;
use crate::draft::{Draft, check_event_bytes};
use crate::error::ensure;
use crate::proto::TensorProto;
use crate::tensorboard::plugin;

/// Text for [`add_text`](crate::SummaryWriter::add_text).
///
/// Strings convert into a `Text` and are shown as Markdown, with tables and fenced code.
///
/// ```
/// use tensorlog::{SummaryWriter, Text};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// writer.add_text("notes", "Switched to **AdamW**", 1)?;
/// writer.add_text("sample", Text::verbatim("def __init__(self):\n    x*y*z"), 1)?;
/// writer.add_text("answers", Text::table(&[["2 * 3", "6"], ["2 * 4", "9"]]), 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Text<'a>(Form<'a>);

#[derive(Clone, Debug)]
enum Form<'a> {
    Markdown(Cow<'a, str>),
    Verbatim(&'a str),
    Table(Rows<'a>),
}

/// Formats the cells only when it is called, so that a disabled writer does no work.
#[derive(Clone)]
struct Rows<'a>(Arc<dyn Fn() -> Vec<Vec<String>> + Send + Sync + 'a>);

impl<'a> Text<'a> {
    /// Shown as typed, in a fixed-width font. Use this for logs, code and a model's output.
    pub fn verbatim(text: &'a str) -> Self {
        Self(Form::Verbatim(text))
    }

    /// Rows of equal length. Each cell is shown as typed, and no row is a header.
    pub fn table<Cell: Display>(rows: &'a [impl AsRef<[Cell]> + Sync]) -> Self {
        let cells = || rows.iter().map(|row| row.as_ref().iter().map(shown).collect()).collect();
        Self(Form::Table(Rows(Arc::new(cells))))
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        let markdown = match self.0 {
            Form::Markdown(text) => check_event_bytes(text.len()).map(|()| text.into_owned())?,
            Form::Verbatim(text) => check_event_bytes(text.len()).map(|()| fenced(text))?,
            Form::Table(rows) => table(&rows.0())?,
        };
        let tensor = TensorProto::strings(&[], vec![markdown.into_bytes()]);
        Draft::values(vec![tensor.for_plugin(plugin::TEXT, Vec::new())])
    }
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// One string of HTML, which Markdown leaves alone. TensorBoard would draw a tensor of cells as a
/// table too, but one of those makes tbparse fail on all the text in the run.
fn table(rows: &[Vec<String>]) -> Result<String> {
    let columns = rows.first().map_or(0, Vec::len);
    let mut html = String::from("<table>");
    for (index, row) in rows.iter().enumerate() {
        ensure!(
            row.len() == columns,
            "row {index} has {} cells; expected {columns}, like the first",
            row.len()
        );
        html += "<tr>";
        html.extend(row.iter().map(|cell| format!("<td>{}</td>", escaped(cell))));
        html += "</tr>";
    }
    Ok(html + "</table>")
}

fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace("\r\n", "\n").replace(['\r', '\n'], "<br>")
}

impl<'a, S: AsRef<str> + ?Sized> From<&'a S> for Text<'a> {
    fn from(markdown: &'a S) -> Self {
        Self(Form::Markdown(Cow::Borrowed(markdown.as_ref())))
    }
}

impl From<String> for Text<'_> {
    fn from(markdown: String) -> Self {
        Self(Form::Markdown(Cow::Owned(markdown)))
    }
}

impl fmt::Debug for Rows<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0().fmt(f)
    }
}
