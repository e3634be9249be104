//! Which runs belong to one setting of the hyperparameters.

use std::collections::{BTreeMap, HashSet};

use super::run::Run;
use super::value::{HParam, Kind};
use crate::Result;

/// One training job: a run with hyperparameters, together with the runs below it.
///
/// PyTorch writes hyperparameters into a child directory of the run that they describe, and that
/// is one trial too. A run without hyperparameters that is in no other trial is a trial of its own.
///
/// ```
/// use tensorlog::read::{HParam, LogDir};
/// use tensorlog::{HParams, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(dir.path().join("exp1"))?;
/// writer.add_hparams(HParams::new().set("lr", 0.01))?;
/// writer.sub_run("eval")?.add_scalar("loss", 0.5, 1)?;
/// writer.close()?;
///
/// let [trial] = &LogDir::open(&dir)?.trials()?[..] else { panic!("not one trial") };
/// assert_eq!((trial.name(), &trial.hparams()["lr"]), ("exp1", &HParam::Number(0.01)));
/// let runs: Vec<_> = trial.runs().map(|(part, run)| (part, run.name())).collect();
/// assert_eq!(runs, [("", "exp1"), ("eval", "exp1/eval")]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trial {
    name: String,
    hparams: BTreeMap<String, HParam>,
    /// Each with its path below the trial. The topmost run is first.
    runs: Vec<(String, Run)>,
}

impl Trial {
    /// Puts runs into trials, in order of name. Each run comes with its [`Run::hparams`].
    ///
    /// [`LogDir::trials`](super::LogDir::trials) does this for a whole log directory. Call this to
    /// choose the runs, or to read their hyperparameters on several threads.
    ///
    /// # Errors
    ///
    /// If a file cannot be read.
    pub fn from_runs(
        runs: impl IntoIterator<Item = (Run, BTreeMap<String, HParam>)>,
    ) -> Result<Vec<Self>> {
        let mut trials = BTreeMap::new();
        for (run, hparams) in runs {
            let name = run.name().to_owned();
            trials.insert(name.clone(), Self { name, hparams, runs: vec![(String::new(), run)] });
        }
        adopt_hparams_of_children(&mut trials)?;

        let with_hparams = trials.values().filter(|trial| !trial.hparams.is_empty());
        let above_hparams: HashSet<String> =
            with_hparams.flat_map(|trial| ancestors(&trial.name)).map(String::from).collect();
        let without_hparams = trials.values().filter(|trial| trial.hparams.is_empty());
        for name in without_hparams.map(|trial| trial.name.clone()).collect::<Vec<_>>() {
            let above = || ancestors(&name).filter_map(|above| trials.get(above));
            // A stray event file at the top of a log directory does not make it all one trial.
            let is_plain_job =
                |trial: &&Self| trial.name != "." && !above_hparams.contains(&trial.name);
            let owner = above().find(|trial| !trial.hparams.is_empty());
            let owner =
                owner.or_else(|| above().find(is_plain_job)).map(|trial| trial.name.clone());
            if let Some(owner) = owner {
                let part = name.strip_prefix(&format!("{owner}/")).unwrap_or(&name);
                move_runs(&mut trials, &name, &owner, part);
            } else if above_hparams.contains(&name) && !has_scalars(&trials[&name].runs[0].1)? {
                // PyTorch leaves an empty run above a sweep that one writer logged.
                trials.remove(&name);
            }
        }
        Ok(trials.into_values().collect())
    }

    /// The [name](Run::name) of the topmost run.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hyperparameters, which are empty if none were logged.
    pub fn hparams(&self) -> &BTreeMap<String, HParam> {
        &self.hparams
    }

    /// The runs, topmost first, each with its path below the trial, such as `eval`.
    ///
    /// The path is empty for the topmost run, and for those in which PyTorch put its
    /// hyperparameters and final metrics. Of those, the last by name comes first.
    pub fn runs(&self) -> impl Iterator<Item = (&str, &Run)> {
        self.runs.iter().map(|(part, run)| (part.as_str(), run))
    }
}

/// Gives a run without hyperparameters those that PyTorch put in its children.
fn adopt_hparams_of_children(trials: &mut BTreeMap<String, Trial>) -> Result<()> {
    let mut children = BTreeMap::<String, Vec<String>>::new();
    for child in trials.values().filter(|trial| !trial.hparams.is_empty()) {
        let parent = ancestors(&child.name).next().and_then(|parent| trials.get(parent));
        if let Some(parent) = parent.filter(|parent| parent.hparams.is_empty()) {
            children.entry(parent.name.clone()).or_default().push(child.name.clone());
        }
    }
    for (parent, children) in children {
        let run = |name: &String| &trials[name].runs[0].1;
        let hparams = trials[&children[0]].hparams.clone();
        // Several children are a sweep, unless one job logged the same settings again and again.
        let mut is_one_job = children.iter().all(|child| trials[child].hparams == hparams)
            && (children.len() == 1 || has_scalars(run(&parent))?);
        for child in &children {
            is_one_job = is_one_job && holds_only_results(run(child))?;
        }
        if is_one_job {
            children.iter().rev().for_each(|child| move_runs(trials, child, &parent, ""));
            trials.entry(parent).and_modify(|trial| trial.hparams = hparams);
        }
    }
    Ok(())
}

fn move_runs(trials: &mut BTreeMap<String, Trial>, from: &str, to: &str, part: &str) {
    if let (Some(from), Some(to)) = (trials.remove(from), trials.get_mut(to)) {
        to.runs.extend(from.runs.into_iter().map(|(_, run)| (part.to_owned(), run)));
    }
}

/// The names of the directories above a run, nearest first.
fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').map(|(end, _)| &name[..end]).chain((name != ".").then_some("."))
}

fn has_scalars(run: &Run) -> Result<bool> {
    for event in run.events().keep_purged().on_damage(drop) {
        if event?.kind() == Kind::Scalar {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a run logs no curve before it says how it ended, as with PyTorch's `add_hparams`.
fn holds_only_results(run: &Run) -> Result<bool> {
    let mut tags = HashSet::new();
    for event in run.events().keep_purged().on_damage(drop) {
        let event = event?;
        match event.kind() {
            Kind::Status => return Ok(true),
            Kind::Scalar if !tags.insert(event.tag_number()) => return Ok(false),
            _ => {}
        }
    }
    Ok(true)
}
