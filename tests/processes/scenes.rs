//! What the children do, in their working directory.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, process, thread};

use tensorlog::{Builder, SummaryWriter};

pub(crate) const VARIABLE: &str = "TENSORLOG_TEST_SCENE";

/// Only turns a hang into a failure.
pub(crate) const DEADLINE: Duration = Duration::from_secs(60);

pub(crate) fn act(scene: &str) {
    match scene {
        "kill" => log_until_killed(),
        "logging_in_a_later_exit_handler" => log_in_a_later_exit_handler(),
        "chdir" => chdir(),
        #[cfg(unix)]
        _ if scene.starts_with("unix:") => crate::unix_scenes::act(scene),
        ending => end(ending),
    }
}

/// Without a timer, only the ending itself can have written anything.
pub(crate) fn untimed(dir: &str) -> Builder {
    SummaryWriter::builder(dir).flush_interval(Duration::MAX)
}

pub(crate) fn log(writer: &SummaryWriter, steps: Range<i64>) {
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
        "flush_all_then_exit" => {
            tensorlog::flush_all().unwrap();
            process::exit(3);
        }
        // SAFETY: no other thread is exiting.
        "the_c_librarys_exit" => unsafe { libc::exit(3) },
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

fn log_in_a_later_exit_handler() {
    static WRITER: OnceLock<SummaryWriter> = OnceLock::new();
    extern "C" fn handler() {
        log(WRITER.get().unwrap(), 490..500);
    }
    // SAFETY: the handler is a plain function. Handlers run in reverse, so this one runs last.
    assert_eq!(unsafe { libc::atexit(handler) }, 0);
    log(WRITER.get_or_init(|| untimed(".").build().unwrap()), 0..490);
}

fn chdir() {
    let writer = untimed(".").rotate_bytes(1000).build().unwrap();
    fs::create_dir("elsewhere").unwrap();
    std::env::set_current_dir("elsewhere").unwrap();
    log(&writer, 0..500);
}
