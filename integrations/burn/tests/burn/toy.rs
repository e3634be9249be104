//! A training run whose every value is known.
//!
//! One weight starts at 0, and each of an epoch's four batches adds a quarter. The training loss
//! is minus the weight. The validation loss, over two batches, is its squared distance from 2.

use std::path::PathBuf;
use std::sync::Arc;

use burn::data::dataloader::{DataLoaderBuilder, batcher::Batcher};
use burn::data::dataset::InMemDataset;
use burn::module::Param;
use burn::optim::SgdConfig;
use burn::prelude::*;
use burn::tensor::TensorReadError;
use burn::train::metric::{
    Metric, MetricMetadata, MetricName, Numeric, NumericEntry, SerializedEntry,
};
use burn::train::{
    InferenceStep, Learner, RegressionOutput, SupervisedTraining, TrainOutput, TrainStep,
};
use tempfile::TempDir;
use tensorlog::SummaryWriter;
use tensorlog_burn::TensorBoardLogger;

use crate::events;

pub type Training = SupervisedTraining<Toy>;

/// The directories of a run and of its resumptions.
pub struct Experiment(TempDir);

impl Experiment {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn artifact_dir(&self) -> PathBuf {
        self.0.path().join("artifacts")
    }

    pub fn writer(&self) -> SummaryWriter {
        SummaryWriter::new(self.0.path().join("runs")).unwrap()
    }

    pub fn scalars(&self, run: &str, tag: &str) -> Vec<(i64, f32)> {
        events::scalars(self.0.path().join("runs").join(run), tag)
    }

    /// Trains with a writer of its own, as a new process would. Returns the final weight.
    pub fn train(&self, configure: impl FnOnce(Training) -> Training) -> f32 {
        self.train_with(&self.writer(), configure)
    }

    pub fn train_with(
        &self,
        writer: &SummaryWriter,
        configure: impl FnOnce(Training) -> Training,
    ) -> f32 {
        let loader = |batches| {
            DataLoaderBuilder::new(Empty).batch_size(1).build(InMemDataset::new(vec![(); batches]))
        };
        let training = SupervisedTraining::new(self.artifact_dir(), loader(4), loader(2))
            .with_metric_logger(TensorBoardLogger::new(writer, self.artifact_dir()))
            .with_application_logger(None)
            .with_default_checkpointers();
        let weight = Param::from_tensor(Tensor::zeros([1, 1], &Device::flex().autodiff()));
        let learner = Learner::new(Toy { weight }, SgdConfig::new().init(), 0.25);
        let result = configure(training).launch(learner);
        assert!(result.error.is_none(), "{:?}", result.error);
        result.model.weight.val().into_scalar()
    }
}

#[derive(Module, Debug)]
pub struct Toy {
    weight: Param<Tensor<2>>,
}

impl TrainStep for Toy {
    type Input = ();
    type Output = RegressionOutput;

    fn step(&self, (): ()) -> TrainOutput<RegressionOutput> {
        let loss = self.weight.val().neg().sum();
        let gradients = loss.backward();
        let output = RegressionOutput::new(loss, self.weight.val(), self.weight.val());
        TrainOutput::new(self, gradients, output)
    }
}

impl InferenceStep for Toy {
    type Input = ();
    type Output = RegressionOutput;

    fn step(&self, (): ()) -> RegressionOutput {
        let loss = (self.weight.val() - 2.0).square().sum();
        RegressionOutput::new(loss, self.weight.val(), self.weight.val())
    }
}

struct Empty;

impl Batcher<(), ()> for Empty {
    fn batch(&self, _items: Vec<()>, _device: &Device) {}
}

/// Counts an epoch's batches, and ends it with 100 more.
///
/// Like Burn's AUROC, it has no running value, and its last value is not marked as final.
#[derive(Clone)]
pub struct Count {
    name: &'static str,
    has_batch_values: bool,
    count: f64,
}

impl Count {
    pub fn new(name: &'static str, has_batch_values: bool) -> Self {
        Self { name, has_batch_values, count: 0.0 }
    }
}

impl Metric for Count {
    type Input = ();

    fn name(&self) -> MetricName {
        Arc::new(self.name.to_owned())
    }

    fn update(&mut self, (): &(), _: &MetricMetadata) -> Result<SerializedEntry, TensorReadError> {
        self.count += 1.0;
        Ok(self.value().map_or(SerializedEntry::not_available(None), serialize))
    }

    fn compute(&mut self) -> Result<SerializedEntry, TensorReadError> {
        Ok(serialize(self.final_value()))
    }

    fn clear(&mut self) {
        self.count = 0.0;
    }
}

impl Numeric for Count {
    fn value(&self) -> Option<NumericEntry> {
        self.has_batch_values.then_some(NumericEntry::Value(self.count))
    }

    fn running_value(&self) -> Option<NumericEntry> {
        None
    }

    fn final_value(&self) -> NumericEntry {
        NumericEntry::Value(self.count + 100.0)
    }
}

fn serialize(entry: NumericEntry) -> SerializedEntry {
    SerializedEntry::new(entry.serialize(), entry.serialize())
}
