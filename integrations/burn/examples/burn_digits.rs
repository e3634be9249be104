//! Trains a small network on handwritten digits with Burn, and logs it for TensorBoard.
//!
//! ```text
//! cargo run --example burn_digits -- LOG_DIR [EPOCHS [CHECKPOINT]]
//! tensorboard --logdir LOG_DIR
//! ```
//!
//! With `CHECKPOINT`, it resumes after that epoch.

#[path = "../../../examples/digits/data.rs"]
mod digits;

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::data::dataloader::{DataLoaderBuilder, batcher::Batcher};
use burn::data::dataset::InMemDataset;
use burn::nn::{Linear, LinearConfig, loss::CrossEntropyLossConfig};
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn::train::metric::{AccuracyMetric, LossMetric};
use burn::train::{
    ClassificationOutput, InferenceStep, Learner, SupervisedTraining, TrainOutput, TrainStep,
};
use digits::{CLASSES, Digit, PIXELS};
use tensorlog::SummaryWriter;
use tensorlog_burn::{BurnWriterExt, TensorBoardLogger};

const BATCH_SIZE: usize = 50;
const HIDDEN_UNITS: usize = 32;
const BATCHES_PER_HISTOGRAM: usize = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let log_dir = args.next().ok_or("usage: burn_digits LOG_DIR [EPOCHS [CHECKPOINT]]")?;
    let epochs = args.next().map_or(Ok(5), |epochs| epochs.parse())?;
    let checkpoint: Option<usize> = args.next().map(|epoch| epoch.parse()).transpose()?;
    let artifact_dir = PathBuf::from(&log_dir).join("artifacts");

    let (train, valid) = digits::load();
    // The logger finds its own steps after a resume, but the histograms' steps are ours to count.
    let next_batch = checkpoint.unwrap_or(0) * train.len().div_ceil(BATCH_SIZE) + 1;
    let writer = SummaryWriter::builder(&log_dir).purge_step(next_batch).build()?;
    let probe = Probe { writer: writer.clone(), next_batch: Arc::new(next_batch.into()) };

    let loader = || DataLoaderBuilder::new(DigitBatcher).batch_size(BATCH_SIZE);
    let train = loader().shuffle(0).build(dataset(&train));
    let valid = loader().build(dataset(&valid));
    let mut training = SupervisedTraining::new(&artifact_dir, train, valid)
        .with_metric_logger(TensorBoardLogger::new(&writer, &artifact_dir))
        .metrics((LossMetric::new(), AccuracyMetric::new()))
        .with_default_checkpointers()
        .num_epochs(epochs)
        .summary();
    if let Some(epoch) = checkpoint {
        training = training.checkpoint(epoch);
    }

    let device = Device::flex().autodiff();
    device.seed(0);
    let model = Model::new(probe, &device);
    writer.add_module_table("model", &model, 0)?;
    let learner = Learner::new(model, AdamConfig::new().init(), 0.01);
    if let Some(error) = training.launch(learner).error {
        return Err(error.into());
    }
    Ok(writer.close()?)
}

/// Burn shows a logger no weights, so the model carries what it needs to log its own.
#[derive(Clone, Debug)]
struct Probe {
    writer: SummaryWriter,
    next_batch: Arc<AtomicUsize>,
}

impl Probe {
    fn watch(&self, model: &Model, gradients: &GradientsParams) {
        let batch = self.next_batch.fetch_add(1, Ordering::Relaxed);
        if let Err(error) = self.log(model, gradients, batch) {
            eprintln!("{error}");
        }
    }

    fn log(
        &self,
        model: &Model,
        gradients: &GradientsParams,
        batch: usize,
    ) -> Result<(), Box<dyn Error>> {
        self.writer.watch_module(model, gradients, batch)?;
        self.writer.add_module_norms(model, gradients, batch)?;
        if batch.is_multiple_of(BATCHES_PER_HISTOGRAM) {
            self.writer.add_module(model, gradients, batch)?;
        }
        Ok(())
    }
}

#[derive(Module, Debug)]
struct Model {
    hidden: Linear,
    output: Linear,
    #[module(skip)]
    probe: Probe,
}

impl Model {
    fn new(probe: Probe, device: &Device) -> Self {
        let hidden = LinearConfig::new(PIXELS, HIDDEN_UNITS).init(device);
        let output = LinearConfig::new(HIDDEN_UNITS, CLASSES).init(device);
        Self { hidden, output, probe }
    }

    fn classify(&self, Batch { pixels, labels }: Batch) -> ClassificationOutput {
        let logits = self.output.forward(relu(self.hidden.forward(pixels)));
        let cross_entropy = CrossEntropyLossConfig::new().init(&logits.device());
        let loss = cross_entropy.forward(logits.clone(), labels.clone());
        ClassificationOutput::new(loss, logits, labels)
    }
}

impl TrainStep for Model {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, batch: Batch) -> TrainOutput<ClassificationOutput> {
        let item = self.classify(batch);
        let output = TrainOutput::new(self, item.loss.backward(), item);
        self.probe.watch(self, &output.grads);
        output
    }
}

impl InferenceStep for Model {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, batch: Batch) -> ClassificationOutput {
        self.classify(batch)
    }
}

#[derive(Clone, Debug)]
struct Batch {
    pixels: Tensor<2>,
    labels: Tensor<1, Int>,
}

/// An image's pixels and its label.
type Item = ([f32; PIXELS], i32);

fn dataset(digits: &[Digit]) -> InMemDataset<Item> {
    InMemDataset::new(digits.iter().map(|digit| (digit.pixels, digit.label as i32)).collect())
}

struct DigitBatcher;

impl Batcher<Item, Batch> for DigitBatcher {
    fn batch(&self, items: Vec<Item>, device: &Device) -> Batch {
        let count = items.len();
        let (pixels, labels): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        let pixels = pixels.into_flattened();
        Batch {
            pixels: Tensor::from_data(TensorData::new(pixels, [count, PIXELS]), device),
            labels: Tensor::from_data(TensorData::new(labels, [count]), device),
        }
    }
}
