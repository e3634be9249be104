//! What belongs to the whole process: the list of live writers, and the hooks for exit and fork.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::queue::{Level, Queue};
use crate::Result;

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static FIRST_REGISTRY: Registry = Registry::new();

/// A fork can happen while another thread holds the lock, which the child would then never get.
/// So each process has a registry of its own.
struct Registry {
    queues: Mutex<Vec<Arc<Queue>>>,
    child: OnceLock<Box<Registry>>,
}

impl Registry {
    const fn new() -> Self {
        Self { queues: Mutex::new(Vec::new()), child: OnceLock::new() }
    }
}

fn live_queues() -> MutexGuard<'static, Vec<Arc<Queue>>> {
    let registry = (0..fork_count())
        .fold(&FIRST_REGISTRY, |parent, _| parent.child.get_or_init(|| Box::new(Registry::new())));
    registry.queues.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Differs between a process and any that is forked from it.
#[inline]
pub(super) fn fork_count() -> u32 {
    FORKS.load(Relaxed)
}

/// Keeps a queue among the live ones until it is dropped.
pub(super) struct Registration<'a>(&'a Arc<Queue>);

pub(super) fn register(queue: &Arc<Queue>) -> Registration<'_> {
    live_queues().push(queue.clone());
    if IS_EXITING.load(Relaxed) {
        queue.flush_each_call();
    }
    Registration(queue)
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        live_queues().retain(|queue| !Arc::ptr_eq(queue, self.0));
    }
}

/// Flushes every open writer in the process.
///
/// This is for code that has no handle: a panic hook in a program that aborts on panic, or a
/// Ctrl-C handler that runs on a thread. It takes locks, so it is not for a raw signal handler.
///
/// # Errors
///
/// Every writer is tried, and the first error is returned.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let writer = tensorlog::SummaryWriter::new(&dir)?;
/// writer.add_scalar("loss", 0.25, 1)?;
///
/// tensorlog::flush_all()?;
/// assert_eq!(writer.stats().written(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn flush_all() -> Result<()> {
    let mut first = Ok(());
    flush_each(|_, result| first = first.clone().and(result));
    first
}

/// Asks all the writers before it waits for any, so that one that hangs holds up no other.
fn flush_each(mut take_result: impl FnMut(&Queue, Result<()>)) {
    let (start, queues) = (Instant::now(), live_queues().clone());
    let mut awaited: Vec<_> = queues.iter().map(|it| (it, it.request(Level::Flush))).collect();
    while !awaited.is_empty() {
        // All are polled in each round, so that writers that hang time out together.
        let mut may_wait = true;
        awaited.retain(|(queue, reply)| {
            let result = queue.poll_reply(reply, std::mem::take(&mut may_wait));
            result.map(|result| take_result(queue, result)).is_none()
        });
    }
    queues.iter().for_each(|queue| queue.wait_for_reports(start));
}

/// Flushes rather than closes, since other threads and exit handlers may still log.
#[cfg_attr(not(any(unix, windows)), allow(dead_code))]
extern "C" fn at_exit() {
    IS_EXITING.store(true, Relaxed);
    live_queues().iter().for_each(|queue| queue.flush_each_call());
    flush_each(|queue, result| {
        queue.count_losses(result).unwrap_or_else(|error| queue.reporter.report(error));
    });
}

#[cfg(test)]
pub(crate) fn is_live(dir: &std::path::Path) -> bool {
    live_queues().iter().any(|queue| queue.dir == dir)
}

#[cfg(unix)]
pub(super) use unix::{install_hooks, survive_file_size_limit};

#[cfg(unix)]
mod unix {
    use std::io;

    use super::{AtomicBool, FORKS, Relaxed, at_exit};

    pub(in crate::pipeline) fn install_hooks() -> io::Result<()> {
        // Not a `Once`, on which a child forked at the wrong moment would wait for ever.
        static INSTALLED: AtomicBool = AtomicBool::new(false);
        if INSTALLED.swap(true, Relaxed) {
            return Ok(());
        }
        // SAFETY: both hooks are plain functions that do not unwind, and the one that runs in a
        // forked child only changes an atomic, which is async-signal-safe.
        let failed = unsafe {
            libc::atexit(at_exit) != 0 || libc::pthread_atfork(None, None, Some(in_child)) != 0
        };
        if failed { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
    }

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }

    /// A write past `ulimit -f` raises SIGXFSZ, which kills the process. With the signal blocked
    /// on this thread and those that it starts, the write fails like any other.
    pub(in crate::pipeline) fn survive_file_size_limit() {
        let mut signals = std::mem::MaybeUninit::uninit();
        // SAFETY: `sigemptyset` initialises the set before the other two read it. None of the
        // three can fail with these arguments.
        unsafe {
            libc::sigemptyset(signals.as_mut_ptr());
            libc::sigaddset(signals.as_mut_ptr(), libc::SIGXFSZ);
            libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
        }
    }
}

#[cfg(windows)]
pub(super) use windows::install_hooks;

/// The hook runs when `main` returns or C's `exit` is called. Rust's `process::exit` goes straight
/// to `ExitProcess`, which ends every other thread before it runs any code of ours.
#[cfg(windows)]
mod windows {
    use std::ffi::c_int;
    use std::io;

    use super::{AtomicBool, Relaxed, at_exit};

    // SAFETY: this is the signature in the C standard, and any plain function may be passed.
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> c_int;
    }
    windows_link::link!("ntdll.dll" "system" fn RtlDllShutdownInProgress() -> u8);

    pub(in crate::pipeline) fn install_hooks() -> io::Result<()> {
        static INSTALLED: AtomicBool = AtomicBool::new(false);
        let failed = !INSTALLED.swap(true, Relaxed) && atexit(at_exit_if_threads_live) != 0;
        if failed { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
    }

    /// A DLL's hooks run inside `ExitProcess`, where a wait for the flusher would never end.
    extern "C" fn at_exit_if_threads_live() {
        // SAFETY: the function takes nothing, and only reads a flag.
        if unsafe { RtlDllShutdownInProgress() } == 0 {
            at_exit();
        }
    }
}

#[cfg(not(any(unix, windows)))]
pub(super) fn install_hooks() -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn survive_file_size_limit() {}
