//! The least that shows a curve: run this, then `tensorboard --logdir runs`.

fn main() -> tensorlog::Result<()> {
    let writer = tensorlog::SummaryWriter::builder("runs/quickstart").timestamped().build()?;
    for step in 0..1000 {
        let loss = 1.0 / f64::from(step + 1).sqrt();
        writer.add_scalar("loss", loss, step)?;
    }
    writer.close()
}
