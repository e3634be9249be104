//! tensorboardX on the same work.

use std::path::Path;
use std::process::Command;

use crate::histograms::{self, LARGE};
use crate::loggers::Ours;
use crate::measure::{compare, medians, normal, scratch};
use crate::scalars::{TAGS, burst};

pub fn run() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = here.join("../.venv/bin/python");
    if !python.exists() {
        return println!("SKIPPED: run scripts/test first, which installs tensorboardX");
    }
    let dir = scratch();
    let output = Command::new(python)
        .arg(here.join("time_tensorboardx.py"))
        .arg(dir.path())
        .args(TAGS)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs = String::from_utf8(output.stdout).unwrap();

    let values = histograms::sample(LARGE, normal);
    let ours = medians(5, || {
        let [caller, file] = burst::<Ours>(&TAGS);
        [caller, file, histograms::time(&values)]
    });
    println!("nanoseconds a scalar or value");
    let names =
        ["scalar, in the caller", "scalar, through to the file", "histogram of 10000000 f32"];
    for ((name, ours), theirs) in names.into_iter().zip(ours).zip(theirs.split_whitespace()) {
        compare(name, ours, &[("tensorboardX", theirs.parse().unwrap())]);
    }
}
