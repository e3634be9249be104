//! Warns when a writer adds to a run in a way that TensorBoard will not show as the user expects.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::PathBuf;

use prost::Message;

use super::Store;
use crate::error::Quoted;
use crate::proto::h_params_plugin_data::Data;
use crate::proto::summary::{Value, value};
use crate::proto::{self, Event, HParamsPluginData, event::What};
use crate::tensorboard::reserved_tag;
use crate::{Error, record};

/// How many events of the old run, and of the new one, are compared. Both mistakes show at the start.
const COMPARED_EVENTS: usize = 1000;
/// A larger record holds an image or the like, and is skipped.
const MAX_RECORD_BYTES: usize = 256 << 10;
/// The old run is read in parts that double in size, up to this.
const MAX_READ_BYTES: usize = 8 << 20;
/// The oldest files may hold nothing but a header.
const MAX_FILES_READ: usize = 4;

type HParams = BTreeMap<String, proto::Value>;

/// The beginning of the run that a directory already held.
pub(super) struct EarlierRun {
    /// The first and the last step of each scalar tag.
    steps: HashMap<String, (i64, i64)>,
    hparams: Option<HParams>,
    events_to_compare: usize,
}

impl EarlierRun {
    /// Reads the start of `files`, which are in order. The result only feeds warnings, so a file
    /// that cannot be read is left out.
    pub(super) fn read(store: &dyn Store, files: impl Iterator<Item = PathBuf>) -> Self {
        let mut run =
            Self { steps: HashMap::new(), hparams: None, events_to_compare: COMPARED_EVENTS };
        let mut unread = COMPARED_EVENTS;
        for path in files.take(MAX_FILES_READ) {
            let Ok(mut file) = store.read(&path, 0) else { continue };
            let mut bytes = Vec::new();
            while bytes.len() < MAX_READ_BYTES && record::whole_records(&bytes).count() < unread {
                let part = bytes.len().max(64 << 10) as u64;
                if !file.by_ref().take(part).read_to_end(&mut bytes).is_ok_and(|len| len > 0) {
                    break;
                }
            }
            for event in events(&bytes).take(unread) {
                values(&event).iter().for_each(|value| run.remember(event.step, value));
                unread -= 1;
            }
            if unread == 0 || bytes.len() >= MAX_READ_BYTES {
                break;
            }
        }
        run
    }

    fn remember(&mut self, step: i64, value: &Value) {
        if let Some(value::Value::SimpleValue(_)) = value.value {
            self.steps.entry(value.tag.clone()).or_insert((step, step)).1 = step;
        } else if self.hparams.is_none() {
            self.hparams = hparams(value);
        }
    }

    /// Compares the next records of the new run. Gives each kind of warning once.
    pub(super) fn compare(&mut self, records: &[u8]) -> Vec<Error> {
        if self.steps.is_empty() && self.hparams.is_none() {
            return Vec::new();
        }
        let mut warnings = Vec::new();
        for event in events(records).take(self.events_to_compare) {
            self.events_to_compare -= 1;
            if let Some(What::SessionLog(_)) = event.what {
                self.steps.clear();
            }
            for value in values(&event) {
                warnings.extend(self.compare_step(&value.tag, event.step));
                warnings.extend(self.compare_hparams(value));
            }
        }
        warnings
    }

    fn compare_step(&mut self, tag: &str, step: i64) -> Option<Error> {
        self.steps.remove(tag).filter(|&(first, last)| step <= first && step < last)?;
        self.steps.clear();
        let message = format_args!(
            "it starts again from step {step} in a directory that holds an earlier run, so \
             TensorBoard's default loader drops the earlier points; give each run a directory of \
             its own, or set `purge_step({step})` to replace the earlier run"
        );
        Some(Error::warning(message).for_tag(tag))
    }

    fn compare_hparams(&mut self, value: &Value) -> Option<Error> {
        let (new, old) = (hparams(value)?, self.hparams.take()?);
        // Compared as bytes, because NaN is not equal to itself.
        let bytes = |hparams: &HParams, name| hparams.get(name).map(Message::encode_to_vec);
        let changed =
            old.keys().chain(new.keys()).find(|it| bytes(&old, *it) != bytes(&new, *it))?;
        Some(Error::warning(format_args!(
            "the hyperparameter {} is not what this run logged earlier, and TensorBoard keeps \
             showing the earlier ones; use a new directory for the new settings",
            Quoted(changed)
        )))
    }
}

fn events(records: &[u8]) -> impl Iterator<Item = Event> {
    let small = record::whole_records(records).filter(|data| data.len() <= MAX_RECORD_BYTES);
    small.map_while(|data| Event::decode(data).ok())
}

fn values(event: &Event) -> &[Value] {
    match &event.what {
        Some(What::Summary(summary)) => &summary.value,
        _ => &[],
    }
}

fn hparams(value: &Value) -> Option<HParams> {
    let metadata = value.metadata.as_ref().filter(|_| value.tag == reserved_tag::HPARAMS)?;
    match HParamsPluginData::decode(&*metadata.plugin_data.as_ref()?.content).ok()?.data? {
        Data::SessionStartInfo(start) => Some(start.into_named_hparams()),
        _ => None,
    }
}
