//! Resuming after the calls that Burn's reinforcement-learning and data-parallel trainers make.
//!
//! The tests make those calls themselves, so that they can choose when a late batch arrives.

use std::ops::RangeInclusive;

use burn::train::logger::MetricLogger;
use burn::train::metric::store::{EpochSummary, MetricsUpdate, NumericMetricUpdate, Split};
use burn::train::metric::{
    LossMetric, Metric, MetricDefinition, MetricEntry, MetricId, NumericEntry, SerializedEntry,
};
use tensorlog::SummaryWriter;
use tensorlog_burn::TensorBoardLogger;

use crate::toy::Experiment;

/// One process of an experiment. Dropping it is as close to a kill as Burn's files can tell.
struct Process(TensorBoardLogger);

impl Process {
    fn start(experiment: &Experiment) -> Self {
        Self::with_writer(experiment, &experiment.writer())
    }

    fn with_writer(experiment: &Experiment, writer: &SummaryWriter) -> Self {
        let mut logger = TensorBoardLogger::new(writer, experiment.artifact_dir());
        logger.log_metric_definition(MetricDefinition::new(loss_id(), &LossMetric::new()));
        Self(logger)
    }

    fn batches(mut self, split: Split, epoch: usize, losses: RangeInclusive<u8>) -> Self {
        for loss in losses.map(|loss| NumericEntry::Value(loss.into())) {
            self.0.log(update(loss.clone(), Some(loss)), epoch, &split);
        }
        self
    }

    fn end_epoch(mut self, split: Split, epoch: usize) -> Self {
        self.0.log(update(NumericEntry::Final(0.0), None), epoch, &split);
        self.0.log_epoch_summary(EpochSummary::new(epoch, split));
        self
    }
}

fn loss_id() -> MetricId {
    MetricId::new(LossMetric::new().name())
}

fn update(value: NumericEntry, running: Option<NumericEntry>) -> MetricsUpdate {
    let entry = MetricEntry::new(loss_id(), SerializedEntry::new(String::new(), value.serialize()));
    MetricsUpdate::new(vec![], vec![NumericMetricUpdate::new(entry, Some(value), running)])
}

#[track_caller]
fn assert_batches(experiment: &Experiment, split: &str, losses: RangeInclusive<u8>) {
    let expected = Vec::from_iter((1..).zip(losses.map(f32::from)));
    assert_eq!(experiment.scalars(&format!("batch/{split}"), "Loss/batch"), expected);
}

#[test]
fn reinforcement_learning_keeps_its_points_through_each_resume() {
    let experiment = Experiment::new();
    Process::start(&experiment).batches(Split::Train, 1, 1..=5).batches(Split::Valid, 1, 1..=2);
    Process::start(&experiment).batches(Split::Train, 1, 6..=7);
    Process::start(&experiment).batches(Split::Train, 1, 8..=9).batches(Split::Valid, 1, 3..=4);
    assert_batches(&experiment, "train", 1..=9);
    assert_batches(&experiment, "valid", 1..=4);
}

#[test]
fn reinforcement_learning_can_resume_with_the_same_writer() {
    let experiment = Experiment::new();
    let writer = experiment.writer();
    Process::with_writer(&experiment, &writer).batches(Split::Train, 1, 1..=5);
    Process::with_writer(&experiment, &writer).batches(Split::Train, 1, 6..=7);
    writer.close().unwrap();
    assert_batches(&experiment, "train", 1..=7);
}

#[test]
fn supervised_training_that_was_killed_in_its_first_epoch_starts_again() {
    let experiment = Experiment::new();
    Process::start(&experiment).batches(Split::Train, 1, 50..=59);
    Process::start(&experiment).batches(Split::Train, 1, 1..=3).end_epoch(Split::Train, 1);
    assert_batches(&experiment, "train", 1..=3);

    Process::start(&experiment).batches(Split::Train, 2, 4..=6).end_epoch(Split::Train, 2);
    assert_batches(&experiment, "train", 1..=6);
}

#[test]
fn batches_that_arrive_after_their_epochs_summary_are_kept() {
    let experiment = Experiment::new();
    let epoch = |process: Process, epoch, first| {
        let process = process.batches(Split::Train, epoch, first..=first + 3);
        process.end_epoch(Split::Train, epoch).batches(Split::Train, epoch, first + 4..=first + 4)
    };
    epoch(epoch(Process::start(&experiment), 1, 1), 2, 6).batches(Split::Train, 3, 90..=99);
    let burns_file = experiment.artifact_dir().join("train/epoch-2/Loss.log");
    let lines = std::fs::read_to_string(burns_file).unwrap().lines().count();
    assert_eq!(lines, 1, "Burn keeps only the late batch");

    epoch(Process::start(&experiment), 3, 11);
    assert_batches(&experiment, "train", 1..=15);
    assert_eq!(experiment.scalars("epoch/train", "Loss/epoch").len(), 3);
}
