//! Turns a record into events, whichever encoding its writer chose.

use std::collections::VecDeque;
use std::sync::Arc;

use prost::Message;

use super::purge::is_restart;
use super::tags::{Tag, Tags};
use super::{Event, HParam, Histogram, Media, Status, Tensor, Text, Value};
use crate::proto::summary::value::Value as Stored;
use crate::proto::{self, event::What, h_params_plugin_data::Data, summary};
use crate::record::OVERHEAD;
use crate::{Error, ErrorKind, Result};

/// TensorBoard's own name for a run's graph.
const GRAPH_TAG: &str = "__run_graph__";

/// Why a value cannot be understood.
pub(super) type Malformed = String;

/// Adds each wanted value in a record to `out`, or an error that has no location yet.
pub(super) fn decode(record: &[u8], tags: &mut Tags, out: &mut VecDeque<Result<Event>>) {
    let proto::Event { wall_time, step, what, .. } = match proto::Event::decode(record) {
        Ok(event) => event,
        Err(error) => {
            let message = format_args!("a record is not an event ({error}); skipped it");
            return out.push_back(Err(Error::new(ErrorKind::Damaged, message)));
        }
    };
    let record_size = record.len() + OVERHEAD;
    let event = |tag, value, what, size| Event {
        tag,
        step,
        wall_time,
        value,
        size,
        original: Some(Box::new(what)),
    };
    match what {
        None | Some(What::FileVersion(_)) => {}
        Some(What::Summary(summary)) => {
            let count = summary.value.len();
            let shared =
                record_size.saturating_sub(summary.value.iter().map(Message::encoded_len).sum());
            for stored in summary.value {
                let size = stored.encoded_len() + shared / count;
                // TensorFlow 1 left the tag of a tensor summary empty.
                let name = if stored.tag.is_empty() { &stored.node_name } else { &stored.tag };
                let Some(tag) = tags.see(name, stored.metadata.as_ref()) else { continue };
                out.push_back(match value(&tag, &stored) {
                    Ok(value) => {
                        let what = What::Summary(proto::Summary { value: vec![stored] });
                        Ok(event(tag, value, what, size))
                    }
                    Err(why) => {
                        let message = format_args!("{why}; skipped its value at step {step}");
                        Err(Error::new(ErrorKind::Damaged, message).for_tag(&tag.name))
                    }
                });
            }
        }
        // A restart concerns every tag, so no filter applies.
        Some(what) if is_restart(&what) => {
            let tag = Arc::new(Tag { name: String::new(), metadata: None });
            out.push_back(Ok(event(tag, Value::Purge, what, record_size)));
        }
        Some(what) => {
            let (name, value) = match &what {
                What::GraphDef(graph) => (GRAPH_TAG, Value::Graph(graph.clone())),
                What::TaggedRunMetadata(profile) => (profile.tag.as_str(), Value::Other),
                _ => ("", Value::Other),
            };
            if let Some(tag) = tags.see(name, None) {
                out.push_back(Ok(event(tag, value, what, record_size)));
            }
        }
    }
}

fn value(tag: &Tag, stored: &summary::Value) -> Result<Value, Malformed> {
    Ok(match &stored.value {
        Some(Stored::SimpleValue(value)) => Value::Scalar(f64::from(*value)),
        Some(Stored::Histo(histogram)) => Value::Histogram(Histogram::from_legacy(histogram)?),
        Some(Stored::Image(image)) => {
            Value::Images(vec![Media(image.encoded_image_string.clone())])
        }
        Some(Stored::Audio(audio)) => Value::Audio(vec![Media(audio.encoded_audio_string.clone())]),
        // These are in the metadata, and PyTorch gives them no value at all.
        _ if tag.plugin() == Some("hparams") => hparams(stored)?,
        Some(Stored::Tensor(tensor)) => match Tensor::from_proto(tensor)? {
            Some(tensor) => for_plugin(tag.plugin(), tensor),
            None => Value::Other,
        },
        Some(Stored::ObsoleteOldStyleHistogram(_)) | None => Value::Other,
    })
}

/// A tensor that does not suit its plugin is still a tensor.
fn for_plugin(plugin: Option<&str>, tensor: Tensor) -> Value {
    let value = match plugin {
        Some("scalars") if tensor.shape().iter().all(|size| *size == 1) => {
            tensor.to_f64().and_then(|numbers| numbers.first().copied()).map(Value::Scalar)
        }
        Some("histograms") => Histogram::from_rows(&tensor).map(Value::Histogram),
        Some("images") => Media::images(&tensor).map(Value::Images),
        Some("audio") => Media::clips(&tensor).map(Value::Audio),
        Some("text") => Text::from_tensor(&tensor).map(Value::Text),
        _ => None,
    };
    value.unwrap_or(Value::Tensor(tensor))
}

fn hparams(stored: &summary::Value) -> Result<Value, Malformed> {
    let plugin_data = stored.metadata.as_ref().and_then(|metadata| metadata.plugin_data.as_ref());
    let content = plugin_data.map_or(&[][..], |data| &data.content);
    let message = proto::HParamsPluginData::decode(content).map_err(|error| error.to_string())?;
    Ok(match message.data {
        Some(Data::SessionStartInfo(start)) => {
            let hparams = start.hparams.into_iter().map(|(name, value)| (name, hparam(value)));
            Value::HParams(hparams.collect())
        }
        Some(Data::SessionEndInfo(end)) => Value::Status(match end.status() {
            proto::Status::Unknown => Status::Unknown,
            proto::Status::Success => Status::Success,
            proto::Status::Failure => Status::Failure,
            proto::Status::Running => Status::Running,
        }),
        _ => Value::Other,
    })
}

fn hparam(value: proto::Value) -> HParam {
    match value.kind {
        Some(proto::value::Kind::NumberValue(number)) => HParam::Number(number),
        Some(proto::value::Kind::StringValue(text)) => HParam::Text(text),
        Some(proto::value::Kind::BoolValue(flag)) => HParam::Bool(flag),
        _ => HParam::Other,
    }
}
