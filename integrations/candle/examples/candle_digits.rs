//! Trains a small network on handwritten digits with candle, and logs it for TensorBoard.
//!
//! ```text
//! cargo run --example candle_digits -- LOG_DIR
//! tensorboard --logdir LOG_DIR
//! ```

#[path = "../../../examples/digits/data.rs"]
mod digits;

use std::error::Error;

use candle_core::{D, DType, Device, Module, Result, Tensor};
use candle_nn::loss::cross_entropy;
use candle_nn::{Activation, AdamW, Optimizer, VarBuilder, VarMap, linear};
use digits::{CLASSES, Digit, PIXELS, SIDE};
use tensorlog::SummaryWriter;
use tensorlog_candle::CandleWriterExt;

const EPOCHS: usize = 5;
const BATCH_SIZE: usize = 50;
const HIDDEN_UNITS: usize = 32;
const STEPS_PER_HISTOGRAM: usize = 10;

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let log_dir = std::env::args().nth(1).ok_or("usage: candle_digits LOG_DIR")?;
    let writer = SummaryWriter::new(log_dir)?;
    train(&writer.sub_run("train")?, &writer.sub_run("valid")?)?;
    Ok(writer.close()?)
}

fn train(train_log: &SummaryWriter, valid_log: &SummaryWriter) -> Result<()> {
    let (train, valid) = digits::load();
    let (valid_pixels, valid_labels) = tensors(&valid)?;
    let preview = valid_pixels.narrow(0, 0, 16)?.reshape((16, 1, SIDE, SIDE))?;
    valid_log.add_tensor_image("digits", &preview, 0)?;

    let vars = VarMap::new();
    let builder = VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu);
    let model = candle_nn::seq()
        .add(linear(PIXELS, HIDDEN_UNITS, builder.pp("hidden"))?)
        .add(Activation::Relu)
        .add(linear(HIDDEN_UNITS, CLASSES, builder.pp("output"))?);
    let mut optimizer = AdamW::new_lr(vars.all_vars(), 0.01)?;
    train_log.add_var_map_table("model", &vars, 0)?;

    let mut step = 0;
    for epoch in 1..=EPOCHS {
        for batch in train.chunks(BATCH_SIZE) {
            step += 1;
            let (pixels, labels) = tensors(batch)?;
            let loss = cross_entropy(&model.forward(&pixels)?, &labels)?;
            let gradients = loss.backward()?;
            train_log.watch_var_map(&vars, &gradients, step)?;
            train_log.add_tensor_scalar("loss", &loss, step)?;
            train_log.add_var_map_norms(&vars, &gradients, step)?;
            if step % STEPS_PER_HISTOGRAM == 0 {
                train_log.add_var_map(&vars, &gradients, step)?;
            }
            optimizer.step(&gradients)?;
        }

        let logits = model.forward(&valid_pixels)?;
        let is_right = logits.argmax(D::Minus1)?.eq(&valid_labels)?;
        let accuracy = is_right.to_dtype(DType::F32)?.mean_all()?;
        valid_log.add_tensor_scalar("loss", &cross_entropy(&logits, &valid_labels)?, step)?;
        valid_log.add_tensor_scalar("accuracy", &accuracy, step)?;
        valid_log.add_tensor_histogram("logits", &logits, step)?;
        println!("epoch {epoch}: accuracy {:.4}", accuracy.to_scalar::<f32>()?);
    }
    Ok(())
}

fn tensors(digits: &[Digit]) -> Result<(Tensor, Tensor)> {
    let pixels = Tensor::from_iter(digits.iter().flat_map(|digit| digit.pixels), &Device::Cpu)?;
    let labels = digits.iter().map(|digit| digit.label as u32);
    Ok((pixels.reshape((digits.len(), PIXELS))?, Tensor::from_iter(labels, &Device::Cpu)?))
}
