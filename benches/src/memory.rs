//! Peak resident memory, each case in a fresh process. This reads `/proc`, so it needs Linux.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tensorlog::{Stall, SummaryWriter};

use crate::measure::scratch;

const THREADS: usize = 8;
const CHILD: &str = "--child";

pub fn run() {
    println!("peak MiB of the whole process, with {THREADS} threads and the default 64 MiB buffer");
    for case in ["working", "stalled"] {
        for count in [10_000_000, 100_000_000] {
            println!(
                "{case} disk, {count:>9} scalars: {:.1}",
                peak_of_child(case, scratch().path(), count)
            );
        }
    }
}

pub fn peak_of_child(case: &str, dir: &Path, count: usize) -> f64 {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args([CHILD, case, &count.to_string()]).arg(dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

/// Does one case and prints the peak in KiB, if that is what this process is for.
pub fn act_as_child() -> bool {
    let arguments: Vec<String> = env::args().collect();
    let [_, flag, case, count, dir] = &arguments[..] else { return false };
    if flag != CHILD {
        return false;
    }
    let (count, dir) = (count.parse().unwrap(), Path::new(dir));
    match case.as_str() {
        "read" => assert_eq!(crate::reading::read_all(dir), count),
        _ => flood(&dir.join("run"), count, case == "stalled"),
    }
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{}", peak.trim_end_matches("kB"));
    true
}

fn flood(dir: &Path, count: usize, is_stalled: bool) {
    let writer =
        SummaryWriter::builder(dir).when_stalled(Stall::Discard).on_error(|_| ()).build().unwrap();
    if is_stalled {
        // With a file in the directory's place, every write fails.
        fs::remove_dir_all(dir).unwrap();
        fs::write(dir, "").unwrap();
    }
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            let (writer, tag) = (&writer, format!("worker{thread}/episode_reward"));
            scope.spawn(move || {
                (0..count / THREADS).for_each(|step| writer.add_scalar(&tag, 0.5, step).unwrap())
            });
        }
    });
    assert_eq!(writer.close().is_err(), is_stalled);
    assert_eq!(writer.stats().written(), if is_stalled { 0 } else { count as u64 });
}
