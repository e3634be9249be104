//! `tensorlog export`.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use serde_json::json;
use tensorlog::read::{Event, Value};

use crate::Result;
use crate::filter::Filter;
use crate::logs::Logs;
use crate::media::MediaDir;
use crate::show::{exact, printable};

/// Print every scalar, with the columns run, tag, step, wall_time and value
///
/// Nothing is sampled. Damage is a warning on standard error, and the rest is still exported.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorlog export runs > scalars.csv
  tensorlog export runs --format jsonl --run exp1 --tag 'train/*'
  tensorlog export runs --media samples > scalars.csv")]
pub(crate) struct Export {
    /// A log directory, or one run
    dir: PathBuf,

    /// How to print the scalars
    #[arg(long, value_enum, default_value_t = Format::Csv)]
    format: Format,

    /// Also save images and audio in this new or empty folder, as RUN/TAG/STEP.EXT
    #[arg(long, value_name = "OUT")]
    media: Option<PathBuf>,

    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A header, then a row for each scalar
    Csv,
    /// A JSON object on each line
    Jsonl,
}

impl Export {
    pub(crate) fn run(self, out: &mut impl Write) -> Result<()> {
        let mut logs = Logs::open(&self.dir, &self.filter)?;
        let mut media = self.media.as_deref().map(MediaDir::create).transpose()?;
        let to_terminal = io::stdout().is_terminal();
        if to_terminal {
            logs.hide_progress();
        }
        let mut table = Table::start(self.format, out)?;
        for run in &logs.runs {
            for event in logs.events(run) {
                let event = event?;
                match (event.value(), &mut media) {
                    (Value::Scalar(value), _) if to_terminal => {
                        table.row(
                            &printable(run.name()),
                            &printable(event.tag()),
                            &event,
                            *value,
                        )?;
                    }
                    (Value::Scalar(value), _) => {
                        table.row(run.name(), event.tag(), &event, *value)?
                    }
                    (Value::Images(files) | Value::Audio(files), Some(media)) => {
                        media.save(run.name(), &event, files)?;
                    }
                    _ => {}
                }
            }
        }
        if let Some(problem) = logs.unmatched_tags() {
            logs.warn(problem);
        }
        Ok(table.flush()?)
    }
}

enum Table<W: Write> {
    Csv(Box<csv::Writer<W>>),
    Jsonl(W),
}

impl<W: Write> Table<W> {
    fn start(format: Format, out: W) -> Result<Self> {
        Ok(match format {
            Format::Csv => {
                let mut csv = csv::Writer::from_writer(out);
                csv.write_record(["run", "tag", "step", "wall_time", "value"])?;
                Self::Csv(Box::new(csv))
            }
            Format::Jsonl => Self::Jsonl(out),
        })
    }

    fn row(&mut self, run: &str, tag: &str, event: &Event, value: f64) -> Result<()> {
        let (step, wall_time, value) = (event.step(), exact(event.wall_time()), exact(value));
        match self {
            Self::Csv(csv) => {
                let [time, value] = [wall_time, value].map(|number| number.to_string());
                let [time, value] = [&time, &value].map(|number| number.trim_matches('"'));
                csv.write_record([&*inert(run), &inert(tag), &step.to_string(), time, value])?;
            }
            // By hand, because a JSON map would sort the keys.
            Self::Jsonl(out) => writeln!(
                out,
                r#"{{"run":{},"tag":{},"step":{step},"wall_time":{wall_time},"value":{value}}}"#,
                json!(run),
                json!(tag),
            )?,
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Csv(csv) => csv.flush(),
            Self::Jsonl(out) => out.flush(),
        }
    }
}

/// An apostrophe in front keeps a spreadsheet from running a cell as a formula.
fn inert(cell: &str) -> Cow<'_, str> {
    if cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}
