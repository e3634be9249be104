//! A writer that opens a directory which already holds a run.

use std::ops::Range;

use super::scripted::Scripted;
use crate::{Builder, HParams};

fn log_run(store: &Scripted, builder: Builder, steps: Range<i64>, rate: f64) {
    let writer = store.open(builder);
    writer.add_hparams(HParams::new().set("rate", rate).set("clip", f64::NAN)).unwrap();
    writer.add_text("notes", "every start logs this. ".repeat(20_000), 0).unwrap();
    steps.for_each(|step| writer.add_metrics([("x", step), ("y", step)], step).unwrap());
    writer.close().unwrap();
}

/// The reports of a second run, after a first that logged steps 0 to 9 at the rate 0.1.
fn second_run(configure: fn(Builder) -> Builder, steps: Range<i64>, rate: f64) -> Vec<String> {
    let store = Scripted::default();
    drop(store.open(store.builder()));
    log_run(&store, store.builder(), 0..10, 0.1);
    log_run(&store, configure(store.builder()), steps, rate);
    store.reports()
}

#[test]
fn starting_again_without_a_purge_gets_one_warning() {
    let reports = second_run(|builder| builder, 0..10, 0.1);
    assert!(reports.len() == 1 && reports[0].contains("`purge_step(0)`"), "{reports:?}");
}

#[test]
fn going_on_or_purging_gets_none() {
    assert_eq!(second_run(|builder| builder, 10..20, 0.1), [""; 0]);
    assert_eq!(second_run(|builder| builder.purge_step(0), 0..10, 0.1), [""; 0]);
}

#[test]
fn other_hyperparameters_get_a_warning() {
    let reports = second_run(|builder| builder, 10..20, 0.2);
    assert!(reports.len() == 1 && reports[0].contains("hyperparameter \"rate\""), "{reports:?}");
}
