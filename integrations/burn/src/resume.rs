//! Purges one sub-run from a step that was not known when the writer was built.

use std::time::UNIX_EPOCH;

use prost::Message;
use tensorlog::{Result, SummaryWriter};

/// TensorBoard's `Event`, as far as it says that a session starts again at a step.
#[derive(Message)]
struct Restart {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(message, required, tag = "7")]
    session_log: SessionLog,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

const START: i32 = 1;

/// The sub-run `name`, with whatever it holds at `step` or later hidden.
pub(crate) fn resume_sub_run(
    writer: &SummaryWriter,
    name: &str,
    step: usize,
) -> Result<SummaryWriter> {
    let run = writer.sub_run(name)?;
    let wall_time = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let restart =
        Restart { wall_time, step: step as u64, session_log: SessionLog { status: START } };
    // TensorBoard's Python loader ignores the first that it meets in a run.
    for _ in 0..2 {
        run.add_encoded_event(&restart.encode_to_vec())?;
    }
    Ok(run)
}
