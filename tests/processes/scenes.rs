//! What the children do, in their working directory.

use std::ops::Range;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{fs, process, thread};

use tensorlog::{Builder, ErrorKind, SummaryWriter};

pub(crate) const VARIABLE: &str = "TENSORLOG_TEST_SCENE";
pub(crate) const STOP_STALL_TIMEOUT: Duration = Duration::from_secs(1);

/// Only turns a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(60);

pub(crate) fn act(scene: &str) {
    match scene {
        "kill" => log_until_killed(),
        "file_size_limit" => file_size_limit(),
        "descriptor_limit" => descriptor_limit(),
        "no_descriptors" => no_descriptors(),
        "address_space_limit" => address_space_limit(),
        "stop" => log_until_the_input_ends(),
        "logging_in_a_later_exit_handler" => log_in_a_later_exit_handler(),
        "fork" => fork(),
        "nothing_left" => nothing_left(),
        "chdir" => chdir(),
        ending => end(ending),
    }
}

/// Without a timer, only the ending itself can have written anything.
fn untimed(dir: &str) -> Builder {
    SummaryWriter::builder(dir).flush_interval(Duration::MAX)
}

fn log(writer: &SummaryWriter, steps: Range<i64>) {
    steps.for_each(|step| writer.add_scalar("x", step, step).unwrap());
}

fn end(ending: &str) {
    static KEPT: OnceLock<SummaryWriter> = OnceLock::new();
    let builder = untimed(".");
    let builder =
        if ending == "exit_in_on_error" { builder.on_error(|_| process::exit(3)) } else { builder };
    let writer = builder.build().unwrap();
    log(&writer, 0..500);
    match ending {
        "return" => {}
        "panic" => panic!("on purpose"),
        "exit" => process::exit(3),
        "exit_on_another_thread" => thread::spawn(|| process::exit(3)).join().unwrap(),
        "exit_in_on_error" => {
            let other = untimed("other").build().unwrap();
            log(&other, 0..100);
            [1, 0].into_iter().for_each(|step| writer.add_scalar("warned", 0, step).unwrap());
            // Fills a batch, so that the flusher meets the mistake and has yet to write.
            (0..20_000).for_each(|step| writer.add_scalar("filler", 0, step).unwrap());
            thread::sleep(DEADLINE);
        }
        "static" => KEPT.set(writer).unwrap(),
        "leak" => std::mem::forget(writer.clone()),
        "flush_then_abrupt_exit" => {
            writer.flush().unwrap();
            exit_without_hooks();
        }
        "flush_all_in_a_panic_hook" => {
            std::panic::set_hook(Box::new(|_| {
                tensorlog::flush_all().unwrap();
                exit_without_hooks();
            }));
            panic!("on purpose");
        }
        unknown => unreachable!("{unknown}"),
    }
}

fn exit_without_hooks() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(3) }
}

/// Prints how many points each flush has covered.
fn log_until_killed() {
    let builder = SummaryWriter::builder(".").flush_interval(Duration::from_millis(1));
    let writer = builder.buffer_bytes(64 << 10).rotate_bytes(100_000).build().unwrap();
    for start in (0..).step_by(300) {
        log(&writer, start..start + 300);
        writer.flush().unwrap();
        println!("{}", start + 300);
    }
}

/// A macro, because the type of `resource` differs between systems.
macro_rules! set_soft_limit {
    ($resource:expr, $soft:expr) => {{
        let (resource, soft) = ($resource, $soft);
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: both calls are given a valid `rlimit`.
        let status = unsafe {
            libc::getrlimit(resource, &mut limit);
            limit.rlim_cur = limit.rlim_max.min(soft);
            libc::setrlimit(resource, &limit)
        };
        assert_eq!(status, 0);
    }};
}

fn file_size_limit() {
    let (report, reports) = mpsc::channel();
    let writer = SummaryWriter::builder(".").on_error(move |e| report.send(e.clone()).unwrap());
    let writer = writer.build().unwrap();
    set_soft_limit!(libc::RLIMIT_FSIZE, 8192);
    log(&writer, 0..5000);

    let error = reports.recv().unwrap();
    assert_eq!(fs::metadata(error.path().unwrap()).unwrap().len(), 8192);
    assert_eq!(writer.flush().unwrap_err().kind(), ErrorKind::Io);
    set_soft_limit!(libc::RLIMIT_FSIZE, libc::RLIM_INFINITY);
    writer.close().unwrap();
    assert_eq!(reports.try_iter().count(), 0);
}

fn descriptor_limit() {
    set_soft_limit!(libc::RLIMIT_NOFILE, 256);
    let writer = SummaryWriter::new(".").unwrap();
    for step in 0..3 {
        writer.add_scalars("x", (0..400).map(|key| (key.to_string(), step)), step).unwrap();
        writer.flush().unwrap();
    }
    if cfg!(target_os = "linux") {
        assert_eq!(count_in("/proc/self/task"), 2);
    }
    writer.close().unwrap();
}

fn no_descriptors() {
    let writer = untimed(".").build().unwrap();
    writer.add_scalars("x", (0..40).map(|key| (key.to_string(), 0)), 0).unwrap();
    writer.flush().unwrap();
    set_soft_limit!(libc::RLIMIT_NOFILE, 3);
    assert_eq!(writer.sync().unwrap_err().kind(), ErrorKind::Io);
    set_soft_limit!(libc::RLIMIT_NOFILE, 256);
    writer.sync().and(writer.close()).unwrap();
}

fn address_space_limit() {
    set_soft_limit!(libc::RLIMIT_NOFILE, 4096);
    set_soft_limit!(libc::RLIMIT_AS, 4 << 30);
    let open = |index: i32| SummaryWriter::new(index.to_string()).unwrap();
    let writers: Vec<_> = (0..500).map(open).collect();
    writers.iter().for_each(|writer| log(writer, 0..1));
}

/// The buffer is tiny and each event gets a file, so the caller waits while the disk is synced.
fn log_until_the_input_ends() {
    let builder = SummaryWriter::builder(".").buffer_bytes(0).rotate_bytes(1);
    let writer = builder.stall_timeout(STOP_STALL_TIMEOUT).on_error(|_| process::abort());
    let writer = writer.build().unwrap();
    let input = thread::spawn(|| std::io::stdin().lines().count());
    for step in (0..100_000).take_while(|_| !input.is_finished()) {
        log(&writer, step..step + 1);
        println!("{}", step + 1);
    }
}

fn log_in_a_later_exit_handler() {
    static WRITER: OnceLock<SummaryWriter> = OnceLock::new();
    extern "C" fn handler() {
        log(WRITER.get().unwrap(), 490..500);
    }
    // SAFETY: the handler is a plain function. Handlers run in reverse, so this one runs last.
    assert_eq!(unsafe { libc::atexit(handler) }, 0);
    log(WRITER.get_or_init(|| untimed(".").build().unwrap()), 0..490);
}

/// Forks while other threads keep the writer's lock and the registry busy.
fn fork() {
    let writer = untimed(".").build().unwrap();
    log(&writer, 0..250);
    let busy = writer.sub_run("busy").unwrap();
    thread::spawn(move || while busy.add_scalar("x", 0, 0).and(tensorlog::flush_all()).is_ok() {});
    // Rust's runtime holds a lock of its own while a thread starts, so let this one get going.
    eventually(|| writer.stats().accepted() > 250);

    for child in 0..50 {
        // SAFETY: the child calls only this crate, whose promise is under test, and the allocator,
        // which the C library makes safe to use after a fork.
        let pid = unsafe { libc::fork() };
        if pid == 0 {
            let results = [
                writer.add_scalar("x", -1, -1),
                writer.flush(),
                writer.sub_run("a").map(drop),
                writer.close(),
            ];
            assert_eq!(results.map(|result| result.unwrap_err().kind()), [ErrorKind::Forked; 4]);
            drop(writer);
            let own = untimed(&format!("child{child}")).build().unwrap();
            log(&own, 0..5);
            process::exit(0);
        }
        let mut status = -1;
        // SAFETY: `status` is valid to write to.
        let waited = unsafe { libc::waitpid(pid, &mut status, 0) };
        assert_eq!((waited, status), (pid, 0));
    }
    log(&writer, 250..500);
    writer.close().unwrap();
}

fn count_in(dir: &str) -> usize {
    fs::read_dir(dir).unwrap().count()
}

fn nothing_left() {
    let descriptors = count_in("/proc/self/fd");
    let mut closed = Vec::new();
    for round in 0..50 {
        let writer = SummaryWriter::new(".").unwrap();
        log(&writer.sub_run("a").unwrap(), round..round + 1);
        if round % 2 == 0 {
            writer.close().unwrap();
            closed.push(writer);
        }
    }
    assert_eq!(count_in("/proc/self/fd"), descriptors);
    // A joined thread stays listed for a moment.
    eventually(|| count_in("/proc/self/task") == 1);
}

#[track_caller]
fn eventually(is_so: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !is_so() {
        assert!(start.elapsed() < DEADLINE, "it never happened");
        thread::yield_now();
    }
}

fn chdir() {
    let writer = untimed(".").rotate_bytes(1000).build().unwrap();
    fs::create_dir("elsewhere").unwrap();
    std::env::set_current_dir("elsewhere").unwrap();
    log(&writer, 0..500);
}
