//! Trains until Ctrl-C or SIGTERM, then stops with every point on disk: `ctrl_c [LOG_DIR]`.
//!
//! tensorlog installs no signal handlers, so without one of your own a signal loses the last flush
//! interval. A handler that must end the process itself can call `tensorlog::flush_all` first.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use tensorlog::SummaryWriter;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log_dir = std::env::args_os().nth(1).unwrap_or("runs/ctrl_c".into());
    let writer = SummaryWriter::builder(log_dir).timestamped().build()?;

    let (stop, stopped) = mpsc::channel();
    ctrlc::set_handler(move || stop.send(()).unwrap_or(()))?;
    println!("Training. Press Ctrl-C to stop.");

    let mut steps = 0_u32;
    loop {
        writer.add_scalar("loss", 1.0 / f64::from(steps + 1), steps)?;
        steps += 1;
        // The wait stands in for a training step.
        if stopped.recv_timeout(Duration::from_millis(10)) != Err(RecvTimeoutError::Timeout) {
            break;
        }
    }

    writer.close()?;
    println!("Stopped after {steps} steps, all logged.");
    Ok(())
}
