//! Starts the sampler of system metrics for a writer.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::Builder;
use crate::pipeline::{Config, Pipeline};
use crate::system::{self, Report, Sampler, Settings};
use crate::{Result, Stall};

/// Enough for hours of samples while storage is failing.
const BUFFER_BYTES: usize = 8 << 20;
/// A healthy sample takes time too, so it is not called stuck any sooner than this.
const MIN_STALL_TIMEOUT: Duration = Duration::from_secs(2);

impl Builder {
    /// Logs how busy the process, the machine and its NVIDIA GPUs are, once in each `interval`.
    ///
    /// The tags start with `system/`. They go to a run below this one, named `system-<host>`, whose
    /// steps count seconds and go on rising after a resume. A purge does not hide them, and they
    /// are not counted in the [`stats`](crate::SummaryWriter::stats) or against the buffer. They are
    /// written by the timer and by `close`; `flush` does not wait for them.
    ///
    /// There is also a sample at the start, and one when the writer is closed. Five seconds suits
    /// most jobs, and the least is 10 ms. Without NVIDIA's driver there are no GPU charts, and that
    /// is not an error.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tensorlog::SummaryWriter;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = SummaryWriter::builder(&dir).system_metrics(Duration::from_secs(5)).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn system_metrics(mut self, interval: Duration) -> Self {
        self.system_interval = Some(interval);
        self
    }
}

/// Takes the directory, the settings and the pipeline of the user's writer.
pub(super) fn start(
    interval: Duration,
    dir: &Path,
    is_remote: bool,
    config: Config,
    pipeline: &Arc<Pipeline>,
) -> Result<Sampler> {
    // Through the pipeline, so that the callback still runs on one thread at a time. The link is
    // weak because a sampler that is stuck must not keep the user's writer open.
    let pipeline = Arc::downgrade(pipeline);
    let report: Report = Arc::new(move |error| {
        if let Some(pipeline) = pipeline.upgrade() {
            pipeline.report(error);
        }
    });
    let (stall_timeout, forward) = (config.stall_timeout.max(MIN_STALL_TIMEOUT), report.clone());
    let mut builder = Builder::new(&dir.join(system::run_name()));
    builder.config = Config { purge_step: None, stall_timeout, ..config };
    let writer = builder
        .buffer_bytes(BUFFER_BYTES)
        .when_stalled(Stall::Discard)
        .on_error(move |error| forward(error.clone()))
        .build()?;
    let local_dir = (!is_remote).then(|| dir.to_owned());
    Sampler::start(writer, Settings { interval, stall_timeout, local_dir, report })
}
