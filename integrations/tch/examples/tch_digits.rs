//! Trains a small network on handwritten digits with tch, and logs it for TensorBoard.
//!
//! ```text
//! cargo run --example tch_digits -- LOG_DIR
//! tensorboard --logdir LOG_DIR
//! ```

#[path = "../../../examples/digits/data.rs"]
mod digits;

use std::error::Error;

use digits::{CLASSES, Digit, PIXELS};
use tch::nn::{self, Module, OptimizerConfig, VarStore};
use tch::{Device, Tensor};
use tensorlog::SummaryWriter;
use tensorlog_tch::TchWriterExt;

const EPOCHS: usize = 5;
const BATCH_SIZE: usize = 50;
const HIDDEN_UNITS: i64 = 32;
const STEPS_PER_HISTOGRAM: usize = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let log_dir = std::env::args().nth(1).ok_or("usage: tch_digits LOG_DIR")?;
    let writer = SummaryWriter::new(log_dir)?;
    let (train_log, valid_log) = (writer.sub_run("train")?, writer.sub_run("valid")?);

    tch::manual_seed(0);
    let vars = VarStore::new(Device::cuda_if_available());
    let layer = |name, from, to| nn::linear(vars.root() / name, from, to, Default::default());
    let model = nn::seq()
        .add(layer("hidden", PIXELS as i64, HIDDEN_UNITS))
        .add_fn(Tensor::relu)
        .add(layer("output", HIDDEN_UNITS, CLASSES as i64));
    let mut optimizer = nn::Adam::default().build(&vars, 0.01)?;
    train_log.add_var_store_table("model", &vars, 0)?;

    let (train, valid) = digits::load();
    let (valid_pixels, valid_labels) = tensors(&valid, vars.device());
    let mut step = 0;
    for epoch in 1..=EPOCHS {
        for batch in train.chunks(BATCH_SIZE) {
            step += 1;
            let (pixels, labels) = tensors(batch, vars.device());
            let loss = model.forward(&pixels).cross_entropy_for_logits(&labels);
            optimizer.zero_grad();
            loss.backward();
            train_log.watch_var_store(&vars, step)?;
            train_log.add_tensor_scalar("loss", &loss, step)?;
            train_log.add_var_store_norms(&vars, step)?;
            if step % STEPS_PER_HISTOGRAM == 0 {
                train_log.add_var_store(&vars, step)?;
            }
            optimizer.step();
        }

        let logits = tch::no_grad(|| model.forward(&valid_pixels));
        let accuracy = logits.accuracy_for_logits(&valid_labels);
        valid_log.add_tensor_scalar(
            "loss",
            &logits.cross_entropy_for_logits(&valid_labels),
            step,
        )?;
        valid_log.add_tensor_scalar("accuracy", &accuracy, step)?;
        valid_log.add_tensor_histogram("logits", &logits, step)?;
        println!("epoch {epoch}: accuracy {:.4}", accuracy.double_value(&[]));
    }
    Ok(writer.close()?)
}

fn tensors(digits: &[Digit], device: Device) -> (Tensor, Tensor) {
    let pixels = Vec::from_iter(digits.iter().map(|digit| digit.pixels));
    let labels = Vec::from_iter(digits.iter().map(|digit| digit.label as i64));
    (Tensor::from_slice2(&pixels).to(device), Tensor::from_slice(&labels).to(device))
}
