//! Events to protobuf bytes.

use prost::Message;
use prost::encoding::{encode_varint, encoded_len_varint};

use crate::proto::keys::{SIMPLE_VALUE, STEP, SUMMARY, TAG, VALUE, WALL_TIME};
use crate::proto::session_log::SessionStatus;
use crate::proto::{Event, SessionLog, Summary, event::What, summary::Value};

/// A purge takes two, because TensorBoard's Python loader ignores the first that it meets in a run.
pub(super) const PURGE_MARKERS: usize = 2;

pub(super) fn event(wall_time: f64, step: i64, what: What) -> Event {
    Event { wall_time, step, what: Some(what), source_metadata: None }
}

pub(super) fn summary(wall_time: f64, step: i64, values: Vec<Value>) -> Event {
    event(wall_time, step, What::Summary(Summary { value: values }))
}

/// Asks readers to forget the run's earlier points from `step` on.
pub(super) fn purge_marker(wall_time: f64, step: i64) -> Event {
    let start = SessionLog { status: SessionStatus::Start.into(), ..SessionLog::default() };
    event(wall_time, step, What::SessionLog(start))
}

pub(super) fn append(event: &Event, out: &mut Vec<u8>) {
    out.reserve(event.encoded_len());
    event.encode(out).expect("a Vec grows to fit");
}

/// The bytes that prost gives for one scalar, without building the message.
#[inline]
pub(super) fn append_scalar(wall_time: f64, step: i64, tag: &str, value: f32, out: &mut Vec<u8>) {
    let field_len = |len: usize| 1 + encoded_len_varint(len as u64) + len;
    let value_len = field_len(tag.len()) + 1 + size_of::<f32>();
    if wall_time != 0.0 {
        out.push(WALL_TIME);
        out.extend_from_slice(&wall_time.to_le_bytes());
    }
    if step != 0 {
        out.push(STEP);
        encode_varint(step as u64, out);
    }
    for (key, len) in [(SUMMARY, field_len(value_len)), (VALUE, value_len), (TAG, tag.len())] {
        out.push(key);
        encode_varint(len as u64, out);
    }
    out.extend_from_slice(tag.as_bytes());
    out.push(SIMPLE_VALUE);
    out.extend_from_slice(&value.to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto::summary::value;
    use crate::record;

    fn hex(fill: impl FnOnce(&mut Vec<u8>)) -> String {
        let mut bytes = Vec::new();
        record::append(&mut bytes, fill);
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Both records were checked against TensorBoard's two loaders.
    #[test]
    fn records_match_known_bytes() {
        let version = event(1.0, 0, What::FileVersion("brain.Event:2".to_owned()));
        assert_eq!(
            hex(|out| append(&version, out)),
            "1800000000000000a37f4b2209000000000000f03f1a0d627261696e2e4576656e743a3286bf577a"
        );
        assert_eq!(
            hex(|out| append_scalar(1.0, 1, "x", 0.5, out)),
            "1700000000000000e7cef81e09000000000000f03f10012a0a0a080a0178150000003fc80ed1b5"
        );
    }

    #[test]
    fn scalars_encode_as_prost_encodes_them() {
        let mut random = fastrand::Rng::with_seed(7);
        let lengths = (1..300).chain(16_360..16_400).chain([crate::tag::MAX_TEXT_BYTES]);
        for len in lengths.flat_map(|len| [len; 8]) {
            let tag: String = (0..len).map(|_| random.alphanumeric()).collect();
            let wall_time = [0.0, -0.0, -1.5, 1.8e9 * random.f64()][random.usize(..4)];
            let step = random.i64(..) >> random.u32(..64);
            let number = f32::from_bits(random.u32(..) >> random.u32(..32) & !1);

            let value =
                Value { tag: tag.clone(), ..Value::plain(value::Value::SimpleValue(number)) };
            let mut ours = Vec::new();
            append_scalar(wall_time, step, &tag, number, &mut ours);
            assert_eq!(ours, summary(wall_time, step, vec![value]).encode_to_vec(), "{len} {step}");
        }
    }
}
