//! Where each event goes: to its run's file, to the encoder, or into the run's backlog.

use std::time::{Duration, Instant};

use super::{Flusher, Reason};
use crate::Result;
use crate::clock::Stamp;
use crate::draft::{Content, Draft, Kind, finish_or_fail};
use crate::pipeline::batch::{Batch, Label, Payload};
use crate::pipeline::run::scalar_values;
use crate::proto::{encode, event::What::GraphDef};
use crate::store::Embedding;

/// Later events wait this long for an encode, so that the same calls usually give the same bytes.
const MAX_ENCODER_WAIT: Duration = Duration::from_millis(50);

impl Flusher {
    /// Empties a batch, and writes if that makes it worth while.
    pub(super) fn route_batch(&mut self, batch: &mut Batch, sent_at: Instant) {
        let deadline = sent_at + MAX_ENCODER_WAIT.min(self.flush_interval / 2);
        batch.drain(
            #[inline(always)]
            |label, stamp, payload| self.route(label, stamp, payload, deadline),
        );
        self.write_if_enough();
    }

    /// The hot path: a scalar goes straight to its run, unless it has to wait for something.
    #[inline(always)]
    fn route(&mut self, label: Label<'_>, stamp: Stamp, payload: Payload, deadline: Instant) {
        let (time, run) = (self.timeline.seconds(stamp), &mut self.runs[usize::from(label.run)]);
        run.rotate_if_full();
        match payload {
            Payload::Scalar(value) if run.error().is_none() && !self.encoder.holds_tag(label) => {
                run.push_scalar(label, time, value)
            }
            payload => self.route_other(label, time, payload, deadline),
        }
    }

    /// Sets an event aside, finishes it here, or gives it to the encoder.
    #[inline(never)]
    fn route_other(&mut self, label: Label<'_>, time: f64, payload: Payload, deadline: Instant) {
        let run = &mut self.runs[usize::from(label.run)];
        let draft = match payload {
            Payload::Draft(draft) if draft.kind == Kind::Files => draft,
            _ if run.error().is_some() => {
                return run.set_aside(label, time, payload, self.queue.budget.batch_bytes());
            }
            Payload::Draft(draft) => draft,
            Payload::Scalar(value) => Draft::ready(0, Content::Values(scalar_values(value))),
        };
        if draft.kind.is_quick() && !self.encoder.holds_tag(label) {
            let content = finish_or_fail(draft.finish);
            return self.push(label, time, content, draft.warning.as_deref());
        }
        self.encoder.start(label, time, draft);
        // If the encoder is behind already, waiting for it would only delay the other events.
        if self.encoder.len() == 1
            && let Ok(content) = self.encoder.results().recv_deadline(deadline)
        {
            self.take_encoded(content);
        }
    }

    pub(super) fn take_encoded(&mut self, content: Result<Content>) {
        let Some(job) = self.encoder.take_job() else { return };
        self.runs[usize::from(job.label().run)].rotate_if_full();
        match content {
            Ok(Content::Values(_)) if job.is_purged => self.purged_events += 1,
            content => self.push(job.label(), job.time, content, job.warning.as_deref()),
        }
        for mut flush in job.flushes {
            flush.result = flush.result.and(self.write_all(Reason::Request(flush.level)));
            self.embeddings.add_flush(flush);
        }
    }

    fn push(
        &mut self,
        label: Label<'_>,
        time: f64,
        content: Result<Content>,
        warning: Option<&str>,
    ) {
        let run = &mut self.runs[usize::from(label.run)];
        match content {
            Ok(Content::Values(values)) => run.push_values(label, time, values, warning),
            Ok(Content::Graph(def)) => run.push(&encode::event(time, label.step, GraphDef(def))),
            Ok(Content::Event(bytes)) => run.log.push_event(|out| out.extend_from_slice(&bytes)),
            Ok(Content::Purge) => {
                self.encoder.purge(label.run, label.step);
                run.push_purge(label.step, time);
            }
            Ok(Content::Files(files)) => {
                self.embeddings.add(Embedding::new(label.run, label.series(), run.log.dir(), files))
            }
            Err(error) => {
                self.lost_events += 1;
                self.queue.reporter.report(error.for_tag(label.tag).at_path(run.log.dir()));
            }
        }
    }
}
