//! `tensorlog check`.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::PathBuf;

use tensorlog::read::{DType, Event, Kind, Run};

use crate::Result;
use crate::filter::Filter;
use crate::logs::Logs;
use crate::show::{counted, printable};

/// Report damage, and anything that will make TensorBoard hide data
///
/// Exits with 0 if the logs are clean, 1 if they are not, and 2 for misuse.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorlog check runs
  tensorlog check runs || tensorlog compact runs repaired")]
pub(crate) struct Check {
    /// A log directory, or one run
    dir: PathBuf,

    #[command(flatten)]
    filter: Filter,
}

impl Check {
    pub(crate) fn run(self, out: &mut impl Write, found: &mut bool) -> Result<()> {
        let logs = Logs::open_quietly(&self.dir, &self.filter)?;
        let mut problems = 0;
        let mut report = |problem: &str| {
            (problems, *found) = (problems + 1, true);
            logs.print(|| writeln!(out, "{}", printable(problem)).and_then(|()| out.flush()))
        };
        logs.problems.iter().try_for_each(|problem| report(problem))?;
        for run in &logs.runs {
            check_run(&logs, run, &mut report)?;
        }
        logs.unmatched_tags().iter().try_for_each(|problem| report(problem))?;
        let runs = counted(logs.runs.len() as u64, "run");
        drop(logs);
        Ok(writeln!(out, "{} in {runs}", counted(problems, "problem"))?)
    }
}

fn check_run(
    logs: &Logs,
    run: &Run,
    report: &mut impl FnMut(&str) -> std::io::Result<()>,
) -> Result<()> {
    let name = run.name();
    if name.contains("tfevents") {
        let problem = "TensorBoard's Python loader fails on a directory with tfevents in its name";
        report(&format!("run {name:?}: {problem}"))?;
    }
    let mut tags = HashMap::<String, History>::new();
    // The first instance of each fault in each tag, and how many there are.
    let mut faults = BTreeMap::<(String, Fault), (String, u64)>::new();
    for event in logs.events_and_damage(run) {
        let event = match event {
            Ok(event) if event.kind() == Kind::Other => continue,
            Ok(event) => event,
            Err(error) => {
                report(&error.to_string())?;
                continue;
            }
        };
        let history = tags.get_mut(event.tag());
        for fault in Fault::ALL.into_iter().filter(|fault| fault.is_in(&event, history.as_deref()))
        {
            let first = || (fault.explain(&event, history.as_deref()), 0);
            faults.entry((event.tag().to_owned(), fault)).or_insert_with(first).1 += 1;
        }
        match history {
            Some(history) => history.last = event,
            None => {
                tags.insert(event.tag().to_owned(), History { kind: event.kind(), last: event });
            }
        }
    }
    for ((tag, _), (first, count)) in faults {
        let more = if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
        report(&format!("run {name:?}, tag {tag:?}: {first}{more}"))?;
    }
    Ok(())
}

/// What a tag has held so far.
struct History {
    /// That of the first value.
    kind: Kind,
    last: Event,
}

/// A sound event that TensorBoard will not show, or that makes it drop others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    StepGoesBack,
    StepRepeats,
    KindChanges,
    ScalarIsNotF32,
    NoPlugin,
    DoesNotSuitPlugin,
    WallTimeIsNotFinite,
}

impl Fault {
    const ALL: [Self; 7] = [
        Self::StepGoesBack,
        Self::StepRepeats,
        Self::KindChanges,
        Self::ScalarIsNotF32,
        Self::NoPlugin,
        Self::DoesNotSuitPlugin,
        Self::WallTimeIsNotFinite,
    ];

    fn is_in(self, event: &Event, history: Option<&History>) -> bool {
        match (self, history) {
            (Self::StepGoesBack, Some(History { last, .. })) => event.step() < last.step(),
            (Self::StepRepeats, Some(History { last, .. })) => {
                event.step() == last.step() && event.value() != last.value()
            }
            (Self::KindChanges, Some(history)) => event.kind() != history.kind,
            (Self::ScalarIsNotF32, _) => {
                event.kind() == Kind::Scalar
                    && event.stored_tensor().is_some_and(|tensor| {
                        tensor.dtype() != DType::F32 || !tensor.shape().is_empty()
                    })
            }
            (Self::NoPlugin, None) => event.plugin().is_none(),
            (Self::DoesNotSuitPlugin, _) => {
                let typed = ["scalars", "histograms", "images", "audio", "text"];
                event.kind() == Kind::Tensor && event.plugin().is_some_and(|p| typed.contains(&p))
            }
            (Self::WallTimeIsNotFinite, _) => !event.wall_time().is_finite(),
            _ => false,
        }
    }

    fn explain(self, event: &Event, history: Option<&History>) -> String {
        let (step, kind) = (event.step(), event.kind());
        let (last_step, first_kind) = history.map_or((step, kind), |h| (h.last.step(), h.kind));
        match self {
            Self::StepGoesBack => format!(
                "the step goes back from {last_step} to {step}, \
                 so TensorBoard drops the earlier values from {step} on"
            ),
            Self::StepRepeats => {
                format!("step {step} has different values, and TensorBoard shows only one")
            }
            Self::KindChanges => format!(
                "the kind changes from {first_kind} to {kind} at step {step}, \
                 and TensorBoard shows only the first"
            ),
            Self::ScalarIsNotF32 => {
                let stored =
                    event.stored_tensor().map(|t| format!("{} {:?}", t.dtype(), t.shape()));
                format!(
                    "the scalar at step {step} is stored as {}, and TensorBoard shows only a bare f32",
                    stored.unwrap_or_default()
                )
            }
            Self::NoPlugin => {
                "the first value names no plugin, so TensorBoard hides the tag".into()
            }
            Self::DoesNotSuitPlugin => format!(
                "the value at step {step} is not one that the {} dashboard can show",
                event.plugin().unwrap_or_default()
            ),
            Self::WallTimeIsNotFinite => format!(
                "the wall time at step {step} is {}, \
                 so TensorBoard drops the event or the rest of the file",
                event.wall_time()
            ),
        }
    }
}
