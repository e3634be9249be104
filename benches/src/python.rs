//! tensorboardX on the same work.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use tensorlog::Bins;

use crate::histograms::{self, LARGE};
use crate::loggers::Ours;
use crate::measure::{compare, medians, normal, scratch};
use crate::scalars::{TAGS, burst};

/// The figures that `time_tensorboardx.py` prints for a job, or `None` if it cannot be run.
pub fn tensorboardx(job: &str, arguments: &[impl AsRef<OsStr>]) -> Option<Vec<f64>> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = here.join("../.venv/bin/python");
    if !python.exists() {
        println!("SKIPPED tensorboardX: run scripts/test first, which installs it");
        return None;
    }
    let dir = scratch();
    let mut command = Command::new(python);
    command.arg(here.join("time_tensorboardx.py")).arg(job).arg(dir.path()).args(arguments);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let figures = String::from_utf8(output.stdout).unwrap();
    Some(figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect())
}

pub fn run() {
    let Some(theirs) = tensorboardx("calls", &TAGS) else { return };
    let (values, dir) = (histograms::sample(LARGE, normal), scratch());
    let writer = Ours::new(dir.path()).unwrap();
    let ours = medians(5, || {
        let [caller, file] = burst::<Ours>(&TAGS);
        [caller, file, histograms::time(&writer, &values, Bins::Auto)[0]]
    });
    println!("nanoseconds a scalar or value");
    let names =
        ["scalar, in the caller", "scalar, through to the file", "histogram of 10000000 f32"];
    for ((name, ours), theirs) in names.into_iter().zip(ours).zip(theirs) {
        compare(name, ours, &[("tensorboardX", theirs)]);
    }
}
