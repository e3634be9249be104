//! `tensorlog diff`.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::Write;
use std::path::PathBuf;

use tensorlog::read::{Event, Events, Kind, Run};

use crate::Result;
use crate::filter::Filter;
use crate::logs::Logs;
use crate::show::{counted, printable, short};

/// Say whether two runs logged the same values, and where they first part
///
/// Wall times, encodings and the order between tags do not count. Log directories are compared run
/// by run. Exits with 0 if the values are the same, 1 if they are not, and 2 for misuse.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorlog diff runs/before runs/after
  tensorlog diff runs/before runs/after --without-tag '*_per_second'")]
pub(crate) struct Diff {
    /// A run, or a log directory
    a: PathBuf,

    /// Another
    b: PathBuf,

    #[command(flatten)]
    filter: Filter,
}

const SIDES: [&str; 2] = ["A", "B"];

impl Diff {
    pub(crate) fn run(self, out: &mut impl Write, found: &mut bool) -> Result<()> {
        let open = |dir| Logs::open_quietly(dir, &self.filter);
        let mut logs = [open(&self.a)?, open(&self.b)?];
        if let Some(problem) = logs.iter().flat_map(|logs| &logs.problems).next() {
            return Err(problem.as_str().into());
        }
        logs[1].hide_progress();

        let pairs = pair_up(&logs);
        let mut matched = 0;
        // A missing run has no step, and so is listed first.
        let mut differences = Vec::new();
        for (name, pair) in &pairs {
            let [Some(a), Some(b)] = pair else {
                let side = SIDES[usize::from(pair[0].is_none())];
                differences.push((None, format!("run {name:?}: only in {side}")));
                continue;
            };
            let run = if pairs.len() > 1 { format!("run {name:?}, ") } else { String::new() };
            for (tag, comparison) in compare([logs[0].events(a), logs[1].events(b)])? {
                matched += comparison.matched;
                differences.extend(comparison.difference().map(|(step, how)| {
                    (Some(step), format!("step {step}, {run}tag {tag:?}: {how}"))
                }));
            }
        }
        if let [Some(problem), Some(_)] = logs.each_ref().map(Logs::unmatched_tags) {
            return Err(problem.into());
        }
        drop(logs);

        *found = !differences.is_empty();
        differences.sort();
        match differences.iter().find_map(|(step, _)| *step) {
            Some(step) => writeln!(out, "A and B part at step {step}")?,
            None if *found => writeln!(out, "A and B have different runs")?,
            None => writeln!(out, "A and B are the same: {}", counted(matched, "value"))?,
        }
        Ok(differences.iter().try_for_each(|(_, line)| writeln!(out, "  {}", printable(line)))?)
    }
}

/// Runs go by name, unless there is only one on each side.
fn pair_up(logs: &[Logs; 2]) -> BTreeMap<&str, [Option<&Run>; 2]> {
    if let ([a], [b]) = (&logs[0].runs[..], &logs[1].runs[..]) {
        return BTreeMap::from([(a.name(), [Some(a), Some(b)])]);
    }
    let mut pairs = BTreeMap::<_, [_; 2]>::new();
    for (side, logs) in logs.iter().enumerate() {
        for run in &logs.runs {
            pairs.entry(run.name()).or_default()[side] = Some(run);
        }
    }
    pairs
}

/// Reads both runs in step, so that memory follows how far they are out of step.
fn compare(mut runs: [Events; 2]) -> Result<HashMap<String, Comparison>> {
    let mut tags = HashMap::<String, Comparison>::new();
    let mut any_left = true;
    while std::mem::take(&mut any_left) {
        for (side, events) in runs.iter_mut().enumerate() {
            let Some(event) = events.next().transpose()? else { continue };
            any_left = true;
            if event.kind() != Kind::Other {
                tags.entry(event.tag().to_owned()).or_default().add(side, Digest::of(&event));
            }
        }
    }
    Ok(tags)
}

/// Enough of an event to compare it and to describe it.
struct Digest {
    step: i64,
    fingerprint: u64,
    scalar: Option<f64>,
}

impl Digest {
    fn of(event: &Event) -> Self {
        let fingerprint = event.fingerprint_without_time(0);
        Self { step: event.step(), fingerprint, scalar: event.value().as_scalar() }
    }
}

/// One tag in both runs.
#[derive(Default)]
struct Comparison {
    matched: u64,
    /// The fingerprint of each side's latest value.
    latest: [Option<u64>; 2],
    /// Values that the other side has not matched. If both sides have one, the runs have parted.
    waiting: [VecDeque<Digest>; 2],
}

impl Comparison {
    fn add(&mut self, side: usize, digest: Digest) {
        // A resumed run logs its hyperparameters, graph and layout a second time.
        let is_repeat = self.latest[side].replace(digest.fingerprint) == Some(digest.fingerprint);
        if !is_repeat && self.waiting.iter().any(VecDeque::is_empty) {
            let other = &mut self.waiting[1 - side];
            if other.front().is_some_and(|first| first.fingerprint == digest.fingerprint) {
                other.pop_front();
                self.matched += 1;
            } else {
                self.waiting[side].push_back(digest);
            }
        }
    }

    /// The step where the runs part, and how.
    fn difference(&self) -> Option<(i64, String)> {
        let firsts = self.waiting.each_ref().map(VecDeque::front);
        if let [Some(a), Some(b)] = firsts
            && a.step == b.step
        {
            let how = match (a.scalar, b.scalar) {
                (Some(a), Some(b)) => format!("{} in A, {} in B", short(a), short(b)),
                _ => "the values differ".to_owned(),
            };
            return Some((a.step, how));
        }
        let steps =
            firsts.into_iter().zip(SIDES).filter_map(|(first, side)| Some((first?.step, side)));
        steps.min().map(|(step, side)| (step, format!("only in {side}")))
    }
}
