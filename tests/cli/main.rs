//! The `tensorlog` command, run as a user would run it.

mod check;
mod compact;
mod diff;
mod export;
mod ls;
mod plot;
#[path = "../read/wire.rs"]
mod wire;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Starts the command in `dir`. The arguments are split at spaces.
fn spawn(dir: impl AsRef<Path>, arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tensorlog"));
    command.current_dir(dir).args(arguments.split_whitespace()).env("NO_COLOR", "1");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
    Outcome { status: output.status.code().unwrap(), stdout, stderr }
}

fn tensorlog(dir: impl AsRef<Path>, arguments: &str) -> Outcome {
    finish(spawn(&dir, arguments))
}

/// The output of a command that must succeed without a warning.
fn output(dir: impl AsRef<Path>, arguments: &str) -> String {
    let Outcome { status, stdout, stderr } = tensorlog(dir, arguments);
    assert_eq!((status, &*stderr), (0, ""), "{arguments}: {stdout}");
    stdout
}

fn assert_refused(dir: impl AsRef<Path>, arguments: &str, reason: &str) {
    let Outcome { status, stderr, .. } = tensorlog(dir, arguments);
    assert!(status == 2 && stderr.contains(reason), "{arguments}: {status}: {stderr}");
}

/// Every file below `dir`, by its relative path.
fn tree(dir: impl AsRef<Path>) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let below = tree(entry.path()).into_iter();
            files.extend(below.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

#[test]
fn every_command_has_examples_in_its_help() {
    for command in ["", "ls", "export", "plot", "check", "compact", "diff"] {
        let help = output(".", &format!("{command} --help"));
        assert!(help.contains(&format!("Examples:\n  tensorlog {command}")), "{help}");
    }
}

#[test]
fn a_missing_directory_is_an_error_that_names_it() {
    let dir = tempfile::tempdir().unwrap();
    for command in
        ["ls no", "export no", "plot no --tag x", "check no", "compact no o", "diff no ."]
    {
        assert_refused(&dir, command, "error: no: cannot list");
    }
    assert_refused(&dir, "check", "<DIR>");
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_is_quiet_and_does_not_change_the_verdict() {
    let tags = (0..5000).map(|tag| wire::curve(&format!("a/rather/long/tag/{tag}"), [2, 1]));
    let dir = wire::run_of(&tags.collect::<Vec<_>>());
    for (command, status) in
        [("export .", 0), ("export . --format jsonl", 0), ("ls .", 0), ("check .", 1)]
    {
        let mut child = spawn(&dir, command);
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let outcome = finish(child);
        assert_eq!((outcome.status, &*outcome.stderr), (status, ""), "{command}");
    }
}

#[test]
fn control_characters_in_logs_never_reach_the_terminal() {
    let tag = "x\x1b[2J\u{9b}\u{202e}";
    let dir = wire::run_of(&[wire::curve(tag, [2, 1]), wire::text("t", 0, tag)]);
    for command in ["ls .", "check .", "plot . --tag x*"] {
        let stdout = tensorlog(&dir, command).stdout;
        assert!(
            stdout.contains(r"x\u{1b}[2J\u{9b}\u{202e}") && !stdout.contains('\x1b'),
            "{stdout}"
        );
    }
}

#[test]
fn no_command_is_silent_about_a_mistyped_tag() {
    let dir = tempfile::tempdir().unwrap();
    wire::append(dir.path().join("a"), 1, &[wire::curve("loss", 0..3)]);
    for (command, status) in [("ls a", 0), ("export a", 0), ("check a", 1), ("compact a b", 2)] {
        let outcome = tensorlog(&dir, &format!("{command} --tag los"));
        assert_eq!(outcome.status, status, "{command}");
        assert!((outcome.stdout + &outcome.stderr).contains("no tag matches"), "{command}");
    }
}
