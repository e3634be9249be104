//! What the children must leave behind.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use libtest_mimic::Trial;
use tempfile::TempDir;
use tensorlog::ErrorKind;
use tensorlog::read::Run;

use crate::scenes::VARIABLE;

pub(crate) const STOP_STALL_TIMEOUT: Duration = Duration::from_secs(1);
/// Names the program that runs the children, if they are for another processor.
const EMULATOR: &str = "TENSORLOG_TEST_EMULATOR";

/// Each with its exit code.
const ENDINGS: [(&str, i32); 13] = [
    ("return", 0),
    ("panic", 101),
    ("exit", 3),
    ("exit_on_another_thread", 3),
    ("exit_in_on_error", 3),
    ("logging_in_a_later_exit_handler", 0),
    ("flush_all_then_exit", 3),
    ("the_c_librarys_exit", 3),
    ("static", 0),
    ("leak", 0),
    ("flush_then_abrupt_exit", 3),
    ("flush_all_in_a_panic_hook", 3),
    ("chdir", 0),
];

pub(crate) fn all() -> Vec<Trial> {
    let endings = ENDINGS.map(|(ending, code)| {
        trial(&format!("nothing_is_lost_after_{ending}"), move || {
            assert_eq!(count_points(play(ending, code).path()), 500);
        })
        // On Windows, `process::exit` runs no hook while the writer's thread is alive.
        .with_ignored_flag(cfg!(windows) && ending.starts_with("exit"))
    });
    let kill =
        trial("a_kill_loses_nothing_that_was_flushed", a_kill_loses_nothing_that_was_flushed);
    let for_unix = [
        trial("a_stopped_process_is_not_a_stall", a_stopped_process_is_not_a_stall),
        trial("exit_in_on_error_flushes_the_other_writers", || {
            assert_eq!(count_points(&play("exit_in_on_error", 3).path().join("other")), 100);
        }),
        trial("a_sync_works_again_once_there_are_descriptors", || {
            assert_eq!(count_points(&play("unix:no_descriptors", 0).path().join("x_39")), 1);
        }),
        trial("idle_writers_fit_an_address_space_limit", || {
            assert_eq!(count_points(&play("unix:address_space_limit", 0).path().join("499")), 1);
        })
        .with_ignored_flag(!cfg!(all(target_os = "linux", target_arch = "x86_64"))),
        trial("a_file_size_limit_is_waited_out", || {
            assert_eq!(count_points(play("unix:file_size_limit", 0).path()), 5000);
        }),
        trial("many_sub_runs_fit_a_descriptor_limit", || {
            let dir = play("unix:descriptor_limit", 0);
            assert!((0..400).all(|key| count_points(&dir.path().join(format!("x_{key}"))) == 3));
        }),
        trial("a_forked_child_gets_an_error_and_can_start_afresh", || {
            let dir = play("unix:fork", 0);
            assert_eq!(count_points(dir.path()), 500);
            assert!(
                (0..50).all(|child| count_points(&dir.path().join(format!("child{child}"))) == 5)
            );
        }),
        trial("closed_writers_leave_no_thread_or_descriptor", || {
            assert_eq!(count_points(&play("unix:nothing_left", 0).path().join("a")), 50);
        })
        .with_ignored_flag(!cfg!(target_os = "linux")),
    ];
    let for_unix =
        for_unix.map(|trial| if cfg!(unix) { trial } else { trial.with_ignored_flag(true) });
    endings.into_iter().chain([kill]).chain(for_unix).collect()
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn child(scene: &str, dir: &TempDir) -> Command {
    let program = std::env::current_exe().unwrap().into_os_string();
    let mut words = std::env::var_os(EMULATOR).into_iter().chain([program]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command.env(VARIABLE, scene).current_dir(dir);
    command
}

fn play(scene: &str, expected_code: i32) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    let output = child(scene, &dir).output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(expected_code),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    dir
}

/// The points must be 0, 1, 2 and so on, in files whose only flaw may be a torn last record.
fn count_points(dir: &Path) -> i64 {
    let points = Run::open(dir).unwrap().scalars("x");
    let points = points.on_damage(|flaw| assert_eq!(flaw.kind(), ErrorKind::Truncated, "{flaw}"));
    points.map(Result::unwrap).fold(0, |count, point| {
        assert_eq!((point.step(), point.value()), (count, count as f64));
        count + 1
    })
}

fn a_kill_loses_nothing_that_was_flushed() {
    let mut random = fastrand::Rng::with_seed(9);
    // Under Wine or qemu, starting a process takes long.
    let is_slow = cfg!(windows) || std::env::var_os(EMULATOR).is_some();
    for _ in 0..if is_slow { 20 } else { 200 } {
        let dir = tempfile::tempdir().unwrap();
        let mut process = child("kill", &dir).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let seen = lines.nth(random.usize(..15)).unwrap();
        // Some work of a random length, so that the kill lands anywhere between two flushes.
        (0..random.u32(..40_000)).for_each(|spin| _ = std::hint::black_box(spin));
        process.kill().unwrap();
        process.wait().unwrap();

        let flushed: i64 = lines.last().unwrap_or(seen).parse().unwrap();
        assert!(count_points(dir.path()) >= flushed);
    }
}

fn a_stopped_process_is_not_a_stall() {
    let dir = tempfile::tempdir().unwrap();
    let mut process =
        child("unix:stop", &dir).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let signal = |name| {
        let command = format!("kill -{name} {}", process.id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    };
    lines.next().unwrap();
    for _ in 0..3 {
        signal("STOP");
        // The time for which the process is stopped, and not a wait for anything.
        std::thread::sleep(STOP_STALL_TIMEOUT * 5 / 4);
        signal("CONT");
    }
    drop(process.stdin.take());
    let logged: i64 = lines.last().unwrap().parse().unwrap();
    assert!(process.wait().unwrap().success());
    assert_eq!(count_points(dir.path()), logged);
}
