//! One run on the flusher: turns its events into records, or keeps them while its file is failing.

use std::sync::Arc;

use super::batch::{Batch, Label, Need, Payload};
use super::reporter::Reporter;
use super::tags::Tags;
use crate::Error;
use crate::clock::{Seconds, Stamp};
use crate::proto::summary::{Value, value};
use crate::proto::{Event, encode};
use crate::store::EventLog;

pub(super) struct Run {
    pub(super) log: EventLog,
    tags: Tags,
    reporter: Arc<Reporter>,
    /// Events that came while the file was failing. They are not encoded yet, so they take no more
    /// memory than they were admitted with, and files rotate as usual when they are written.
    backlog: Vec<Batch>,
    pub(super) backlog_bytes: usize,
}

impl Run {
    pub(super) fn new(log: EventLog, tags: Tags, reporter: Arc<Reporter>) -> Self {
        Self { log, tags, reporter, backlog: Vec::new(), backlog_bytes: 0 }
    }

    #[inline]
    pub(super) fn error(&self) -> Option<&Error> {
        self.log.health().error()
    }

    #[inline(always)]
    pub(super) fn push_scalar(&mut self, label: Label<'_>, time: f64, value: f32) {
        if self.tags.pass_scalar(label, self.log.file_number()) {
            self.log
                .push_event(|out| encode::append_scalar(time, label.step, label.tag, value, out));
        } else {
            self.push_values(label, time, scalar_values(value), None);
        }
    }

    #[inline(never)]
    pub(super) fn push_values(
        &mut self,
        label: Label<'_>,
        time: f64,
        mut values: Vec<Value>,
        warning: Option<&str>,
    ) {
        let warn = |warning: Error| self.reporter.report(warning.at_path(self.log.dir()));
        for value in &mut values {
            value.tag.insert_str(0, label.tag);
            let (label, file) = (Label { tag: &value.tag, ..label }, self.log.file_number());
            if let Some(description) =
                self.tags.observe(label, value.plugin_name(), warning, file, warn)
            {
                value.describe(&description);
            }
        }
        self.push(&encode::summary(time, label.step, values));
    }

    pub(super) fn push_purge(&mut self, step: i64, time: f64) {
        self.tags.rewind(step);
        self.push(&encode::purge_marker(time, step));
    }

    pub(super) fn push(&mut self, event: &Event) {
        self.log.push_event(|out| encode::append(event, out));
    }

    #[inline]
    pub(super) fn rotate_if_full(&mut self) {
        if self.log.is_full() && self.error().is_none() {
            self.write(false);
        }
    }

    pub(super) fn write(&mut self, is_last_chance: bool) {
        self.log.write(is_last_chance, &mut |tag, file| self.tags.description_for(tag, file));
        self.pass_on_reports();
    }

    pub(super) fn pass_on_reports(&mut self) {
        self.log.take_reports().into_iter().for_each(|report| self.reporter.report(report));
    }

    #[cold]
    pub(super) fn set_aside(
        &mut self,
        label: Label<'_>,
        time: f64,
        payload: Payload,
        max_bytes: usize,
    ) {
        let need = Need::of([label]);
        let mut batch = self.backlog.pop_if(|batch| batch.fits(need)).unwrap_or_else(|| {
            // Small at first, because thousands of runs can be failing at once.
            let mut batch = Batch::with_bytes((self.backlog_bytes / 4).min(max_bytes));
            batch.reserve(need);
            self.backlog_bytes += batch.footprint();
            batch
        });
        if let Payload::Draft(draft) = &payload {
            self.backlog_bytes += draft.bytes;
        }
        batch.push(label, Stamp::Given(Seconds(time)), payload);
        self.backlog.push(batch);
    }

    pub(super) fn take_backlog(&mut self) -> Vec<Batch> {
        self.backlog_bytes = 0;
        std::mem::take(&mut self.backlog)
    }
}

pub(super) fn scalar_values(value: f32) -> Vec<Value> {
    vec![Value::plain(value::Value::SimpleValue(value))]
}
