//! Trains a small network on handwritten digits, and logs it for TensorBoard: `digits [LOG_DIR]`.

mod data;
mod network;
mod train;

use std::path::PathBuf;

use tensorlog::SummaryWriter;

fn main() -> tensorlog::Result<()> {
    let log_dir = PathBuf::from(std::env::args_os().nth(1).unwrap_or("runs/digits".into()));
    let writer = SummaryWriter::builder(&log_dir).timestamped().build()?;

    train::train(&writer, |epoch, accuracy| {
        println!("epoch {epoch:2}/{}: held-out accuracy {:.1}%", train::EPOCHS, 100.0 * accuracy);
    })?;
    writer.close()?;

    println!("\nTo see the run:\n\n    tensorboard --logdir {log_dir:?}");
    Ok(())
}
