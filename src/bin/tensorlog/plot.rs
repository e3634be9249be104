//! `tensorlog plot`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use tensorlog::read::{Event, Value};
use terminal_size::{Height, Width, terminal_size};

use crate::Result;
use crate::chart::{self, Curve};
use crate::filter::Filter;
use crate::logs::Logs;
use crate::show::printable;

/// Draw scalars in the terminal: a chart for each tag, with a curve for each run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorlog plot runs --tag train/loss
  tensorlog plot runs --tag '*loss' --run 'exp1*' --follow")]
pub(crate) struct Plot {
    /// A log directory, or one run
    dir: PathBuf,

    /// The tag to draw; may be repeated, and * stands for any text
    #[arg(long = "tag", value_name = "TAG", required = true)]
    tags: Vec<String>,

    /// Only these runs; may be repeated, and * stands for any text
    #[arg(long = "run", value_name = "RUN")]
    runs: Vec<String>,

    /// Redraw as values and runs are added, until interrupted
    #[arg(long, short)]
    follow: bool,
}

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

impl Plot {
    pub(crate) fn run(self, out: &mut impl Write) -> Result<()> {
        let filter =
            Filter { runs: self.runs.clone(), tags: self.tags.clone(), ..Filter::default() };
        if self.follow {
            return self.follow(&filter, out);
        }
        let logs = Logs::open(&self.dir, &filter)?;
        let mut charts = Charts::default();
        for run in &logs.runs {
            for event in logs.events(run) {
                charts.add(run.name(), &event?);
            }
        }
        drop(logs);
        if charts.0.is_empty() {
            let tags = &self.tags;
            return Err(
                format!("no scalar's tag matches {tags:?}; `tensorlog ls` lists them").into()
            );
        }
        Ok(charts.draw(out)?)
    }

    fn follow(&self, filter: &Filter, out: &mut impl Write) -> Result<()> {
        let mut followers = BTreeMap::new();
        let mut charts = Charts::default();
        let mut changed = true;
        // Kept, since each redraw wipes the screen.
        let mut last_warning = None;
        loop {
            let logs = Logs::open_quietly(&self.dir, filter)?;
            for run in &logs.runs {
                let follower = followers.entry(run.path().to_owned());
                for event in follower.or_insert_with(|| logs.wanted_events(run).follow()).poll() {
                    changed = true;
                    match event {
                        Ok(event) => charts.add(run.name(), &event),
                        Err(error) => last_warning = Some(error),
                    }
                }
            }
            if std::mem::take(&mut changed) {
                if io::stdout().is_terminal() {
                    write!(out, "{CLEAR_SCREEN}")?;
                }
                if charts.0.is_empty() {
                    writeln!(out, "waiting for a scalar that matches {:?}", self.tags)?;
                }
                charts.draw(out)?;
                out.flush()?;
                last_warning.iter().for_each(|warning| logs.warn(warning));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// By tag, then by run.
#[derive(Default)]
struct Charts(BTreeMap<String, BTreeMap<String, Curve>>);

impl Charts {
    fn add(&mut self, run: &str, event: &Event) {
        match event.value() {
            Value::Scalar(value) => {
                let curves = self.0.entry(event.tag().to_owned()).or_default();
                curves.entry(run.to_owned()).or_default().push(event.step(), *value);
            }
            Value::Purge if event.purges_every_tag() => {
                let curves = self.0.values_mut().filter_map(|curves| curves.get_mut(run));
                curves.for_each(|curve| curve.rewind(event.step()));
            }
            _ => {}
        }
    }

    fn draw(&self, out: &mut impl Write) -> io::Result<()> {
        let (Width(columns), Height(rows)) = terminal_size().unwrap_or((Width(80), Height(24)));
        for (tag, curves) in &self.0 {
            writeln!(out, "{}", printable(tag))?;
            let rows = (usize::from(rows) / self.0.len()).saturating_sub(2);
            chart::draw(out, curves, columns.into(), rows)?;
        }
        Ok(())
    }
}
