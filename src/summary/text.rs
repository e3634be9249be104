//! Text, for the Text dashboard, which renders everything as Markdown.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::sync::Arc;

use super::labels::shown;
use crate::Result;
use crate::draft::{Draft, check_event_bytes};
use crate::error::ensure;
use crate::proto::TensorProto;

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

/// Shows the cells only when a writer asks.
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
        let single = |text: String| TensorProto::strings(&[], vec![text.into_bytes()]);
        let tensor = match self.0 {
            Form::Markdown(text) => {
                check_event_bytes(text.len()).map(|()| single(text.into_owned()))?
            }
            Form::Verbatim(text) => check_event_bytes(text.len()).map(|()| single(fenced(text)))?,
            Form::Table(rows) => table(&rows.0())?.unwrap_or_else(|| single(String::new())),
        };
        Draft::values(vec![tensor.for_plugin("text", Vec::new())])
    }
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

/// `None` if there are no cells.
fn table(rows: &[Vec<String>]) -> Result<Option<TensorProto>> {
    let columns = rows.first().map_or(0, Vec::len);
    for (index, row) in rows.iter().enumerate() {
        ensure!(
            row.len() == columns,
            "row {index} has {} cells; expected {columns}, like the first",
            row.len()
        );
    }
    let cells = rows.iter().flatten().map(|cell| literal(cell).into_bytes()).collect();
    Ok((columns > 0).then(|| TensorProto::strings(&[rows.len(), columns], cells)))
}

/// Markdown that shows as `text`. It escapes no more than it must, since scripts read it too.
fn literal(text: &str) -> String {
    let leading_digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let mut markdown = String::with_capacity(text.len());
    for (index, c) in text.char_indices() {
        let (before, after) = (&text[..index], &text[index + c.len_utf8()..]);
        let word_follows = after.starts_with(char::is_alphanumeric);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | '<' | '>' | '&' => true,
            '_' => !(word_follows && before.ends_with(char::is_alphanumeric)),
            '#' | ' ' | '\t' => index == 0,
            '-' | '+' => index == 0 && !word_follows,
            '.' => index == leading_digits && after.starts_with([' ', '\t']),
            _ => false,
        };
        match c {
            '\r' if after.starts_with('\n') => {}
            '\r' | '\n' => markdown.push_str("<br>"),
            _ if is_markup => markdown.push_str(&format!("&#{};", u32::from(c))),
            _ => markdown.push(c),
        }
    }
    markdown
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
