//! The sampler's life. What it measures, and that TensorBoard shows it, is for `tests/python`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tensorlog::SummaryWriter;
use tensorlog::read::Run;

use crate::{file_names, points, watched};

const MEMORY: &str = "system/process/memory_mib";

fn system_run(dir: &Path) -> PathBuf {
    dir.join(file_names(dir).iter().find(|name| name.starts_with("system-")).unwrap())
}

#[test]
fn there_is_a_sample_at_each_end_however_the_writer_ends() {
    let dir = tempfile::tempdir().unwrap();
    let build = || {
        let (builder, reports) = watched(&dir);
        (builder.system_metrics(Duration::MAX).purge_step(0).build().unwrap(), reports)
    };
    let (closed, first_reports) = build();
    closed.close().unwrap();
    closed.close().unwrap();
    assert_eq!(points(system_run(dir.path()), MEMORY).len(), 2);

    let (dropped, second_reports) = build();
    let eval = dropped.sub_run("eval").unwrap();
    drop(dropped);
    eval.close().unwrap();
    drop(eval);
    let points = points(system_run(dir.path()), MEMORY);
    assert!(points.len() == 4 && points.is_sorted_by(|a, b| a.0 < b.0), "{points:?}");
    let reports: Vec<_> = first_reports.try_iter().chain(second_reports.try_iter()).collect();
    assert!(reports.is_empty(), "{reports:?}");
}

#[test]
fn the_users_run_and_counts_are_as_without_them() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::builder(&dir).system_metrics(Duration::ZERO).build().unwrap();
    writer.add_scalar(MEMORY, 0.5, 7).unwrap();
    writer.close().unwrap();
    assert_eq!((writer.stats().accepted(), writer.stats().written()), (1, 1));
    assert_eq!(points(&dir, MEMORY), [(7, 0.5)]);
    assert_eq!(Run::open(&dir).unwrap().last_step().unwrap(), Some(7));
}

#[test]
fn a_short_stall_timeout_does_not_cut_off_the_last_sample() {
    let dir = tempfile::tempdir().unwrap();
    let (builder, reports) = watched(&dir);
    let builder = builder.system_metrics(Duration::MAX).stall_timeout(Duration::ZERO);
    // With no time allowed for storage, `close` may give up on the user's own run.
    builder.build().unwrap().close().ok();
    assert_eq!(points(system_run(dir.path()), MEMORY).len(), 2);
    assert!(reports.try_iter().all(|report| !report.to_string().contains("stuck in the GPU")));
}
