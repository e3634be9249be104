//! `tensorlog ls`.

use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use serde_json::json;
use tensorlog::read::{HParam, Series, Value};

use crate::Result;
use crate::filter::Filter;
use crate::logs::{self, Logs};
use crate::show::{counted, exact, printable, short};

/// List runs and their tags, with kinds, counts, last values and sizes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorlog ls runs
  tensorlog ls runs --run 'exp1/*' --tag '*loss' --json")]
pub(crate) struct Ls {
    /// A log directory, or one run
    dir: PathBuf,

    /// Print one JSON array, with an object for each run
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    filter: Filter,
}

impl Ls {
    pub(crate) fn run(self, out: &mut impl Write) -> Result<()> {
        let logs = Logs::open(&self.dir, &self.filter)?;
        let mut objects = Vec::new();
        for run in &logs.runs {
            let (tags, bytes) = (logs.events(run).summarize()?, logs::size(run)?);
            if self.json {
                let tags: Vec<_> = tags.iter().map(tag_object).collect();
                objects.push(json!({ "run": run.name(), "bytes": bytes, "tags": tags }));
            } else {
                let (name, count) = (printable(run.name()), counted(tags.len() as u64, "tag"));
                logs.print(|| {
                    writeln!(out, "{name}  ({count}, {})", HumanBytes(bytes))?;
                    print_table(out, &tags)?;
                    out.flush()
                })?;
            }
        }
        if let Some(problem) = logs.unmatched_tags() {
            logs.warn(problem);
        }
        drop(logs);
        if self.json {
            writeln!(out, "{:#}", json!(objects))?;
        }
        Ok(())
    }
}

fn tag_object(series: &Series) -> serde_json::Value {
    let last_value = match series.last().value() {
        Value::Scalar(number) => exact(*number),
        Value::HParams(all) => all.iter().map(|(name, value)| (name, hparam(value))).collect(),
        _ => json!(null),
    };
    json!({
        "tag": series.tag(),
        "kind": series.kind().to_string(),
        "count": series.count(),
        "bytes": series.size(),
        "last_step": series.last().step(),
        "last_value": last_value,
    })
}

fn hparam(value: &HParam) -> serde_json::Value {
    match value {
        HParam::Number(number) => exact(*number),
        HParam::Text(text) => json!(text),
        HParam::Bool(flag) => json!(flag),
        _ => json!(null),
    }
}

fn print_table(out: &mut impl Write, tags: &[Series]) -> io::Result<()> {
    /// A longer tag pushes its own row out, and not every row.
    const MAX_COLUMN: usize = 60;
    let heading = ["TAG", "KIND", "COUNT", "SIZE", "LAST STEP", "LAST VALUE"].map(String::from);
    let rows = tags.iter().map(|series| {
        [
            printable(series.tag()),
            series.kind().to_string(),
            series.count().to_string(),
            HumanBytes(series.size()).to_string(),
            series.last().step().to_string(),
            printable(glimpse(series.last().value())),
        ]
    });
    let rows: Vec<_> = std::iter::once(heading).chain(rows).collect();
    let [a, b, c, d, e] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(MAX_COLUMN)
    });
    for [tag, kind, count, size, step, value] in rows {
        let line = format!("  {tag:a$}  {kind:b$}  {count:>c$}  {size:>d$}  {step:>e$}  {value}");
        writeln!(out, "{}", line.trim_end())?;
    }
    writeln!(out)
}

/// A value in a few words.
fn glimpse(value: &Value) -> String {
    const MAX_CHARS: usize = 60;
    let text = match value {
        Value::Scalar(number) => short(*number),
        Value::Histogram(histogram) => counted(histogram.count() as u64, "value"),
        Value::Images(images) => counted(images.len() as u64, "image"),
        Value::Audio(clips) => counted(clips.len() as u64, "clip"),
        Value::Text(text) => text.cells().join(" "),
        Value::Tensor(tensor) => format!("{} {:?}", tensor.dtype(), tensor.shape()),
        Value::HParams(all) => {
            let pairs = all.iter().map(|(name, value)| format!("{name}={}", hparam(value)));
            pairs.collect::<Vec<_>>().join(" ")
        }
        Value::Status(status) => format!("{status:?}").to_lowercase(),
        _ => String::new(),
    };
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
