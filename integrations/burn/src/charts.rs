//! Sorts one split's readings into batches and epochs, and logs each at its step.

use burn_train::metric::store::Split;
use tensorlog::{Result, Step, SummaryWriter, Tag};

use crate::metrics::Reading;
use crate::report::Failures;

/// Batches and epochs have a run each, because a resume purges all of a run from one step.
pub(crate) struct Charts {
    by_batch: Axis,
    by_epoch: Axis,
    batches: usize,
    /// It is the epoch's if the epoch ends next, and otherwise a batch's.
    undecided: Option<Reading>,
    failures: Failures,
}

struct Axis {
    unit: &'static str,
    parent: SummaryWriter,
    run_name: String,
    /// `None` until the first value, so that a failure to open it is not final.
    run: Option<SummaryWriter>,
}

impl Charts {
    /// Charts that go on after so many `batches`.
    pub(crate) fn new(writer: &SummaryWriter, split: &Split, batches: usize) -> Self {
        Self {
            by_batch: Axis::new(writer, "batch", split),
            by_epoch: Axis::new(writer, "epoch", split),
            batches,
            undecided: None,
            failures: Failures::default(),
        }
    }

    pub(crate) fn add(&mut self, reading: Reading) {
        self.settle_as_batch();
        let may_end_epoch = reading.may_end_epoch;
        self.undecided = Some(reading);
        if !may_end_epoch {
            self.settle_as_batch();
        }
    }

    pub(crate) fn end_epoch(&mut self, epoch: usize) {
        if let Some(reading) = self.undecided.take() {
            self.by_epoch.log(&reading, epoch, &mut self.failures);
        }
        self.failures.sum_up();
    }

    fn settle_as_batch(&mut self) {
        if let Some(reading) = self.undecided.take() {
            self.batches += 1;
            self.by_batch.log(&reading, self.batches, &mut self.failures);
        }
    }
}

impl Drop for Charts {
    fn drop(&mut self) {
        self.settle_as_batch();
        self.failures.sum_up();
    }
}

impl Axis {
    fn new(parent: &SummaryWriter, unit: &'static str, split: &Split) -> Self {
        let run_name = match split {
            Split::Test(Some(name)) => format!("{unit}/{split}/{name}"),
            _ => format!("{unit}/{split}"),
        };
        Self { unit, parent: parent.clone(), run_name, run: None }
    }

    fn log(&mut self, reading: &Reading, index: usize, failures: &mut Failures) {
        let step = Step::new(index).wall_time(reading.time);
        for (metric, value) in &reading.values {
            let name = format!("{}/{}", metric.name, self.unit);
            let tag = Tag::new(&name).description(&metric.description);
            if let Err(error) = self.run(index).and_then(|run| run.add_scalar(tag, value, step)) {
                failures.lose_value(&name, &error);
            }
        }
    }

    fn run(&mut self, step: usize) -> Result<&SummaryWriter> {
        let run = match self.run.take() {
            Some(run) => run,
            None => {
                let run = self.parent.sub_run(&self.run_name)?;
                run.purge(step)?;
                run
            }
        };
        Ok(self.run.insert(run))
    }
}
