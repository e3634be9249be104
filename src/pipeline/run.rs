//! One run on the flusher: encodes its events, and gets them into its directory.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use prost::Message;

use super::batch::{Label, Payload};
use super::encode;
use super::queue::Queue;
use super::tags::{Sighting, Tags};
use crate::draft::{Content, Draft, SideFile};
use crate::proto::summary::{Value, value};
use crate::proto::{Event, event::What};
use crate::step::unix_seconds;
use crate::store::{EventLog, FileNames, Store};
use crate::{Error, Result};

/// What all runs of a pipeline have in common.
pub(super) struct Context {
    pub(super) queue: Arc<Queue>,
    pub(super) store: Arc<dyn Store>,
    pub(super) names: FileNames,
    /// For `on_error`, which is called between rounds of work.
    pub(super) reports: Vec<Error>,
}

pub(super) struct Run {
    log: EventLog,
    tags: Tags,
    /// The files still to write, for each event that has some.
    side_files: VecDeque<VecDeque<SideFile>>,
    side_file_bytes: usize,
    written_side_events: u64,
    lost_events: u64,
    /// A run shows in TensorBoard once it has a file, so it gets one even with no events.
    needs_file: bool,
    /// Why the last attempt to write failed.
    fault: Option<Error>,
    /// Kept for good: the system may have dropped the pages, and a later sync would not say so.
    failed_sync: Option<Error>,
}

impl Run {
    pub(super) fn new(dir: PathBuf, context: &Context) -> Self {
        let mut log = EventLog::new(context.store.clone(), dir, context.names.clone());
        if let Some(step) = context.queue.config.purge_step {
            let marker = encode::purge_marker(unix_seconds(SystemTime::now()), step);
            (0..encode::PURGE_MARKERS).for_each(|_| log.push_marker(&marker));
        }
        Self {
            log,
            tags: Tags::default(),
            side_files: VecDeque::new(),
            side_file_bytes: 0,
            written_side_events: 0,
            lost_events: 0,
            needs_file: true,
            fault: None,
            failed_sync: None,
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.log.pending_bytes() + self.side_file_bytes
    }

    pub(super) fn has_work(&self) -> bool {
        self.needs_file || self.held_bytes() > 0 || self.fault.is_some()
    }

    pub(super) fn written_events(&self) -> u64 {
        self.log.written_events() + self.written_side_events
    }

    pub(super) fn lost_events(&self) -> u64 {
        self.lost_events
    }

    pub(super) fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    /// Whether the file must be written out and ended before it is given another event.
    #[inline]
    pub(super) fn has_reached(&self, rotate_bytes: u64) -> bool {
        self.log.len() >= rotate_bytes && self.fault.is_none()
    }

    #[inline]
    pub(super) fn encode(
        &mut self,
        label: Label<'_>,
        time: f64,
        payload: Payload,
        context: &mut Context,
    ) {
        match payload {
            Payload::Scalar(value) if self.tags.pass_scalar(label, self.log.generation()) => self
                .log
                .push_event(|out| encode::append_scalar(time, label.step, label.tag, value, out)),
            Payload::Scalar(value) => {
                let values = vec![Value::plain(value::Value::SimpleValue(value))];
                self.encode_values(label, time, values, None, context);
            }
            Payload::Draft(draft) => self.encode_draft(label, time, *draft, context),
        }
    }

    #[inline(never)]
    fn encode_draft(&mut self, label: Label<'_>, time: f64, draft: Draft, context: &mut Context) {
        match (draft.finish)() {
            Ok(Content::Values(values)) => {
                self.encode_values(label, time, values, draft.advice.as_deref(), context);
            }
            Ok(Content::Graph(graph)) => {
                let event = encode::event(time, label.step, What::GraphDef(graph));
                self.log.push_event(|out| encode::append(&event, out));
            }
            Ok(Content::Event(bytes)) => self.log.push_event(|out| out.extend_from_slice(&bytes)),
            Ok(Content::Purge) => {
                self.tags.rewind(label.step);
                let marker = encode::purge_marker(time, label.step);
                self.log.push_event(|out| encode::append(&marker, out));
            }
            Ok(Content::Files(files)) => {
                self.side_file_bytes += files.iter().map(|file| file.bytes.len()).sum::<usize>();
                self.side_files.push_back(files.into());
            }
            Err(error) => {
                self.lost_events += 1;
                context.reports.push(error.for_tag(label.tag).at_path(self.log.dir()));
            }
        }
    }

    #[inline(never)]
    fn encode_values(
        &mut self,
        label: Label<'_>,
        time: f64,
        mut values: Vec<Value>,
        advice: Option<&str>,
        context: &mut Context,
    ) {
        for value in &mut values {
            value.tag.insert_str(0, label.tag);
            let sighting = Sighting {
                label: Label { tag: &value.tag, ..label },
                plugin: value.plugin_name(),
                advice,
                file: self.log.generation(),
            };
            let warn = |warning: Error| context.reports.push(warning.at_path(self.log.dir()));
            if let Some(description) = self.tags.observe(sighting, warn) {
                value.describe(&description);
            }
        }
        let event = encode::summary(time, label.step, values);
        self.log.push_event(|out| encode::append(&event, out));
    }

    /// Writes all that is held, or as much as the store will take. See `fault` for the outcome.
    pub(super) fn write_out(&mut self, max_buffer_bytes: usize, context: &mut Context) {
        // A busy run keeps its buffer, and an idle one gives it back.
        let buffer_bytes = max_buffer_bytes.min(4 * self.log.pending_bytes());
        self.fault = self.try_write_out(context).err();
        self.log.shrink_buffer(buffer_bytes);
    }

    fn try_write_out(&mut self, context: &mut Context) -> Result<()> {
        let Context { queue, store, reports, .. } = context;
        let pulse = &queue.pulse;
        if let Some(loss) = pulse.watch(|| self.log.verify())? {
            reports.push(loss);
            self.describe_pending();
        }
        if !self.log.has_file() && (self.needs_file || self.held_bytes() > 0) {
            reports.extend(pulse.watch(|| self.log.start_file())?);
            self.needs_file = false;
        }
        while self.log.pending_bytes() > 0 {
            pulse.watch(|| self.log.write_some())?;
        }
        while let Some(files) = self.side_files.front_mut() {
            while let Some(file) = files.front() {
                let path = self.log.dir().join(&file.path);
                let written = pulse.watch(|| write_side_file(&**store, &path, file));
                written.map_err(|error| Error::io("write", &path, error))?;
                self.side_file_bytes -= file.bytes.len();
                files.pop_front();
            }
            self.side_files.pop_front();
            self.written_side_events += 1;
        }
        if self.log.is_ready_to_end(queue.config.rotate_bytes, queue.config.rotate_interval)
            && let Err(error) = pulse.watch(|| self.log.end_file())
        {
            reports.push(error.clone());
            self.failed_sync.get_or_insert(error);
        }
        Ok(())
    }

    /// Records that were encoded for a file that is lost must now stand alone in the next.
    fn describe_pending(&mut self) {
        let file = self.log.generation();
        self.log.rewrite_pending(|data| {
            let mut event = Event::decode(data).ok()?;
            let Some(What::Summary(summary)) = &mut event.what else { return None };
            let mut is_changed = false;
            for value in &mut summary.value {
                if let Some(description) = self.tags.description_for(&value.tag, file) {
                    value.describe(&description);
                    is_changed = true;
                }
            }
            is_changed.then(|| event.encode_to_vec())
        });
    }

    pub(super) fn sync(&mut self, context: &Context) -> Result<()> {
        if let Err(error) = context.queue.pulse.watch(|| self.log.sync()) {
            self.failed_sync.get_or_insert(error);
        }
        let doubt = "what was written until then may not survive a power cut";
        self.failed_sync.clone().map_or(Ok(()), |error| Err(error.and(doubt)))
    }

    pub(super) fn release_descriptor(&mut self, context: &Context) {
        context.queue.pulse.watch(|| self.log.release_descriptor());
    }

    /// Closes the file, and counts as lost whatever is not written.
    pub(super) fn give_up(&mut self, context: &Context) {
        self.lost_events += context.queue.pulse.watch(|| self.log.discard_pending());
        self.lost_events += self.side_files.len() as u64;
        self.side_files.clear();
        self.side_file_bytes = 0;
    }
}

fn write_side_file(store: &dyn Store, path: &Path, file: &SideFile) -> io::Result<()> {
    let Some(merge) = file.merge else { return store.replace(path, &file.bytes) };
    let mut old = Vec::new();
    match store.read(path, 0).and_then(|mut reader| reader.read_to_end(&mut old)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => store.replace(path, &merge(&old, &file.bytes)),
    }
}
