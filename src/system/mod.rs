//! A thread that logs how busy the process, the machine and the GPUs are.
//!
//! The samples go through a writer of their own, to a run below the user's. So they share no
//! buffer, thread or step axis with the user's series, and the user's purges do not reach them.

mod cgroup;
mod gpus;
mod machine;
mod network;
mod process;
mod sample;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use crate::read::Run;
use crate::step::unix_seconds;
use crate::tensorboard::{EVENT_FILE_MARK, SYSTEM_RUN_PREFIX};
use crate::{Error, ErrorKind, Result, SummaryWriter};
use gpus::Gpus;
use machine::Machine;
use network::Network;
use process::Process;
use sample::Sample;

const MIN_INTERVAL: Duration = Duration::from_millis(10);
/// The system counts CPU time in ticks, so a rate over less time than this would be mostly noise.
const MIN_RATE_PERIOD: Duration = Duration::from_millis(200);

/// The name of the run that holds this machine's samples.
pub(crate) fn run_name() -> String {
    format!("{SYSTEM_RUN_PREFIX}{}", crate::store::host().replace(EVENT_FILE_MARK, "_"))
}

/// Gives an error to the `on_error` of the user's writer.
pub(crate) type Report = Arc<dyn Fn(Error) + Send + Sync>;

pub(crate) struct Settings {
    pub(crate) interval: Duration,
    /// How long stopping waits for a sample that is stuck in a driver or on a hung mount.
    pub(crate) stall_timeout: Duration,
    /// Where to measure free space, or `None` for an object store.
    pub(crate) local_dir: Option<PathBuf>,
    pub(crate) report: Report,
}

/// The sampling thread. Dropping it stops the thread.
pub(crate) struct Sampler {
    writer: SummaryWriter,
    stall_timeout: Duration,
    report: Report,
    /// A forked child has a copy of this struct, but not the thread.
    process_id: u32,
    thread: Mutex<Option<Thread>>,
}

struct Thread {
    /// Nothing is sent on either channel. Dropping the sender is the message.
    stop: Sender<()>,
    ended: Receiver<()>,
    handle: JoinHandle<()>,
}

impl Sampler {
    /// Logs to `writer`, and closes it at the end.
    pub(crate) fn start(writer: SummaryWriter, settings: Settings) -> Result<Self> {
        let Settings { interval, stall_timeout, local_dir, report } = settings;
        let ((stop, stopped), (end, ended)) =
            (crossbeam_channel::bounded(0), crossbeam_channel::bounded::<()>(0));
        let (process, visible_gpus) = (Process::new(), std::env::var_os("CUDA_VISIBLE_DEVICES"));
        let own_writer = writer.clone();
        let work = move || {
            // Starting the GPU driver can take seconds, so it is not done on the caller's thread.
            let gpus = Gpus::find(visible_gpus.as_deref()).unwrap_or_else(|warning| {
                own_writer.report(warning);
                None
            });
            let sources = Sources::new(process, gpus, local_dir);
            sources.log_until(&stopped, interval.max(MIN_INTERVAL), &own_writer);
            drop(end);
        };
        let handle = std::thread::Builder::new().name("tensorlog-system".into()).spawn(work);
        let dir = writer.log_dir().unwrap_or("".as_ref());
        let handle = handle.map_err(|error| Error::io("start the sampling thread", dir, error))?;
        let thread = Mutex::new(Some(Thread { stop, ended, handle }));
        Ok(Self { writer, stall_timeout, report, process_id: std::process::id(), thread })
    }

    /// Takes a last sample, and closes the writer. Later calls do nothing.
    pub(crate) fn stop(&self) {
        if self.process_id != std::process::id() {
            return;
        }
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(Thread { stop, ended, handle }) = thread else { return };
        drop(stop);
        if ended.recv_timeout(self.stall_timeout) == Err(RecvTimeoutError::Timeout) {
            (self.report)(Error::warning(
                "a sample of system metrics is stuck in the GPU driver or the file system; its \
                 thread will end when that call returns",
            ));
        } else if handle.join().is_err() {
            (self.report)(Error::new(ErrorKind::Internal, "the sampling thread panicked"));
        }
        if let Err(error) = self.writer.close() {
            (self.report)(error);
        }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.stop();
        // In a forked child, even dropping the channels could wait for a lock that is never freed.
        std::mem::forget(self.thread.get_mut().unwrap_or_else(PoisonError::into_inner).take());
    }
}

struct Sources {
    process: Process,
    machine: Machine,
    network: Network,
    gpus: Option<Gpus>,
    rates_read: Instant,
}

impl Sources {
    /// Every rate is counted from now, however long ago `process` was made.
    fn new(mut process: Process, gpus: Option<Gpus>, local_dir: Option<PathBuf>) -> Self {
        let (machine, network) = (Machine::new(local_dir), Network::new());
        process.restart_rates();
        Self { process, machine, network, gpus, rates_read: Instant::now() }
    }

    /// Logs a sample at once, after each interval, and when it is stopped.
    fn log_until(mut self, stopped: &Receiver<()>, interval: Duration, writer: &SummaryWriter) {
        let (first_step, started) = (first_step(writer), Instant::now());
        let mut step = first_step;
        let mut is_last = false;
        loop {
            match writer.add_metrics(self.sample().metrics(), step) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::Closed => return,
                Err(error) => return writer.report(error.and("system metrics have stopped")),
            }
            if is_last {
                return;
            }
            is_last = stopped.recv_timeout(interval) != Err(RecvTimeoutError::Timeout);
            // TensorBoard's default loader keeps only one point at a step.
            let seconds = started.elapsed().as_secs_f64().round() as i64;
            step = first_step.saturating_add(seconds).max(step.saturating_add(1));
        }
    }

    fn sample(&mut self) -> Sample {
        let mut sample = Sample::default();
        self.process.read_levels(&mut sample);
        self.machine.read_levels(&mut sample);
        let period = self.rates_read.elapsed();
        if period >= MIN_RATE_PERIOD {
            self.rates_read += period;
            self.process.read_rates(period, &mut sample);
            self.machine.read_rates(period, &mut sample);
            self.network.read_rates(period, &mut sample);
        }
        if let Some(gpus) = &self.gpus {
            gpus.read(&mut sample);
        }
        sample
    }
}

/// The step after the last one that an earlier process logged here, so that none is hidden.
fn first_step(writer: &SummaryWriter) -> i64 {
    let Some(dir) = writer.log_dir() else { return 0 };
    match Run::open(dir).and_then(|run| run.last_step()) {
        Ok(last) => last.map_or(0, |last| last.saturating_add(1)),
        Err(error) => {
            writer.report(Error::warning(format_args!(
                "{error}; so the steps of system metrics start at the Unix time, which is past any \
                 earlier ones"
            )));
            unix_seconds(std::time::SystemTime::now()) as i64
        }
    }
}
