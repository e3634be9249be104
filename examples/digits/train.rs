//! The training loop, and everything that it logs.

use std::f32::consts::PI;

use tensorlog::{
    Embedding, Graph, HParams, Images, Node, PrCurve, Result, Status, SummaryWriter, Tag,
};

use crate::data::{self, CLASSES, Digit, PIXELS, SIDE};
use crate::network::{HIDDEN, Network, Prediction};

pub(crate) const EPOCHS: usize = 30;
const BATCH_SIZE: usize = 16;
const PEAK_LEARNING_RATE: f32 = 0.1;

/// Tells `progress` each epoch's number and held-out accuracy.
pub(crate) fn train(writer: &SummaryWriter, mut progress: impl FnMut(usize, f32)) -> Result<()> {
    let (mut digits, held_out) = data::load();
    let mut random = fastrand::Rng::with_seed(1);
    let mut network = Network::new(&mut random);
    describe(writer)?;

    let total_steps = EPOCHS * digits.len().div_ceil(BATCH_SIZE);
    let mut step = 0;
    for epoch in 1..=EPOCHS {
        random.shuffle(&mut digits);
        for batch in digits.chunks(BATCH_SIZE) {
            let learning_rate =
                PEAK_LEARNING_RATE * (1.0 + (PI * step as f32 / total_steps as f32).cos()) / 2.0;
            let loss = network.train(batch, learning_rate);
            step += 1;
            writer.add_scalar("loss/train", loss, step)?;
            writer.add_scalar(
                Tag::new("learning_rate").description("Cosine decay"),
                learning_rate,
                step,
            )?;
        }
        for (name, layer) in [("hidden", &network.hidden), ("output", &network.output)] {
            writer.add_histogram(format!("weights/{name}"), &layer.weights, step)?;
            writer.add_histogram(format!("gradients/{name}"), &layer.weight_gradients, step)?;
        }
        let results: Vec<_> =
            held_out.iter().map(|digit| (digit, network.predict(digit))).collect();
        progress(epoch, evaluate(writer, &results, step)?);
        if epoch == EPOCHS {
            embed(writer, &results, step)?;
        }
    }
    writer.add_status(Status::Success)
}

fn describe(writer: &SummaryWriter) -> Result<()> {
    let hparams = HParams::new()
        .set("lr", PEAK_LEARNING_RATE)
        .set("batch_size", BATCH_SIZE)
        .set("hidden", HIDDEN);
    writer.add_hparams(hparams.set("optimizer", "sgd"))?;

    let mut graph = Graph::new().node(Node::new("pixels", "Input").shape([BATCH_SIZE, PIXELS]));
    let mut input = "pixels";
    for (name, op, width) in [
        ("hidden/linear", "Linear", HIDDEN),
        ("hidden/relu", "Relu", HIDDEN),
        ("output/linear", "Linear", CLASSES),
        ("output/softmax", "Softmax", CLASSES),
    ] {
        graph = graph.node(Node::new(name, op).input(input).shape([BATCH_SIZE, width]));
        input = name;
    }
    writer.add_graph(graph)
}

/// Returns the accuracy.
fn evaluate(writer: &SummaryWriter, results: &[(&Digit, Prediction)], step: usize) -> Result<f32> {
    let count = results.len() as f32;
    let loss =
        results.iter().map(|(digit, prediction)| prediction.loss(digit)).sum::<f32>() / count;
    let wrong = results.iter().filter(|(digit, prediction)| prediction.label() != digit.label);
    let wrong: Vec<_> = wrong.map(|(digit, _)| digit.pixels).collect();
    let accuracy = 1.0 - wrong.len() as f32 / count;
    writer.add_metrics([("loss/held_out", loss), ("accuracy", accuracy)], step)?;

    if !wrong.is_empty() {
        let images = Images::nchw(wrong.as_flattened(), [wrong.len(), 1, SIDE, SIDE]).gap(1);
        writer.add_images("misclassified", images, step)?;
    }
    let (labels, scores): (Vec<bool>, Vec<f32>) = results
        .iter()
        .map(|(digit, prediction)| (digit.label == 8, prediction.probabilities[8]))
        .unzip();
    writer.add_pr_curve("is_eight", PrCurve::new(&labels, &scores), step)?;
    Ok(accuracy)
}

fn embed(writer: &SummaryWriter, results: &[(&Digit, Prediction)], step: usize) -> Result<()> {
    let count = results.len();
    let features: Vec<f32> =
        results.iter().flat_map(|(_, prediction)| prediction.features.clone()).collect();
    let pixels: Vec<f32> = results.iter().flat_map(|(digit, _)| digit.pixels).collect();
    let (labels, guesses): (Vec<usize>, Vec<usize>) =
        results.iter().map(|(digit, prediction)| (digit.label, prediction.label())).unzip();
    let embedding = Embedding::new(&features, [count, HIDDEN])
        .labels(&labels)
        .column("predicted", &guesses)
        .sprites(Images::nchw(&pixels, [count, 1, SIDE, SIDE]));
    writer.add_embedding("features", embedding, step)
}
