//! Tells the user of failures, since Burn gives a logger no way to return them.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};

use tensorlog::ErrorKind;

/// Reports each kind of failure once an epoch: a full disk fails every batch in the same way.
#[derive(Default)]
pub(crate) struct Failures {
    reported: HashSet<ErrorKind>,
    lost_values: u64,
}

impl Failures {
    pub(crate) fn lose_value(&mut self, tag: &str, error: &tensorlog::Error) {
        self.lost_values += 1;
        if self.reported.insert(error.kind()) {
            report(format_args!("cannot log {tag}: {error}"));
        }
    }

    pub(crate) fn sum_up(&mut self) {
        let Self { lost_values, .. } = std::mem::take(self);
        if lost_values > 0 {
            report(format_args!("metric values left out of TensorBoard: {lost_values}"));
        }
    }
}

/// Burn's dashboard draws over standard error, so this also goes to its `experiment.log`.
pub(crate) fn report(message: fmt::Arguments<'_>) {
    log::error!("{message}");
    // `eprintln!` would panic if the stream were closed.
    let _ = writeln!(io::stderr(), "tensorlog-burn: {message}");
}
