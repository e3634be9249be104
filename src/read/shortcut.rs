//! Recognises the commonest events without a protobuf decoder, and so without allocating.
//!
//! Only the layout that protobuf libraries write is known here. Anything else is left to prost.

use crate::proto::keys::{SIMPLE_VALUE, STEP, SUMMARY, TAG, VALUE, WALL_TIME};
use crate::record::OVERHEAD;

/// An event that holds one `simple_value` and no metadata.
pub(super) struct PlainScalar<'a> {
    pub(super) wall_time: f64,
    pub(super) step: i64,
    /// Not yet known to be UTF-8.
    pub(super) tag: &'a [u8],
    pub(super) value: f32,
    /// The length of the record, framing included.
    pub(super) size: usize,
}

#[inline(always)]
pub(super) fn plain_scalar(record: &[u8]) -> Option<PlainScalar<'_>> {
    let (wall_time, step, rest) = time_and_step(record)?;
    let value = only_field(VALUE, only_field(SUMMARY, rest)?)?;
    let (tag, &[SIMPLE_VALUE, a, b, c, d]) = value.split_last_chunk()? else { return None };
    let tag = only_field(TAG, tag)?;
    Some(PlainScalar {
        wall_time,
        step,
        tag,
        value: f32::from_le_bytes([a, b, c, d]),
        size: record.len() + OVERHEAD,
    })
}

/// The wall time of an event that can be nothing but a summary.
#[inline(always)]
pub(super) fn summary_time(record: &[u8]) -> Option<f64> {
    let (wall_time, _, rest) = time_and_step(record)?;
    only_field(SUMMARY, rest).map(|_| wall_time)
}

/// The tag of an event that holds one value, so that an unwanted one need not be decoded.
pub(super) fn only_tag(record: &[u8]) -> Option<&[u8]> {
    let value = only_field(VALUE, only_field(SUMMARY, time_and_step(record)?.2)?)?;
    let (len, rest) = varint(value.strip_prefix(&[TAG])?)?;
    rest.get(..len.try_into().ok()?).filter(|tag| !tag.is_empty())
}

#[inline(always)]
fn time_and_step(record: &[u8]) -> Option<(f64, i64, &[u8])> {
    let [WALL_TIME, rest @ ..] = record else { return None };
    let (wall_time, rest) = rest.split_first_chunk()?;
    let (step, rest) = match rest {
        [STEP, rest @ ..] => varint(rest)?,
        _ => (0, rest),
    };
    Some((f64::from_le_bytes(*wall_time), step as i64, rest))
}

/// The content of a length-delimited field that takes up all of `bytes`.
#[inline(always)]
fn only_field(key: u8, bytes: &[u8]) -> Option<&[u8]> {
    let (len, content) = varint(bytes.strip_prefix(&[key])?)?;
    (len == content.len() as u64).then_some(content)
}

/// Up to nine bytes, which cannot overflow. Only negative steps need ten.
#[inline(always)]
fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0;
    for index in 0..9 {
        let byte = *bytes.get(index)?;
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Some((number, &bytes[index + 1..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;
    use crate::proto::{self, event::What, summary};

    fn encode(wall_time: f64, step: i64, tag: &str, value: f32) -> Vec<u8> {
        let value = Some(summary::value::Value::SimpleValue(value));
        let value = vec![summary::Value { tag: tag.to_owned(), value, ..Default::default() }];
        let what = Some(What::Summary(proto::Summary { value }));
        proto::Event { wall_time, step, what, source_metadata: None }.encode_to_vec()
    }

    #[test]
    fn whatever_is_recognised_means_the_same_to_prost() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let step = rng.i64(0..) >> rng.u32(..64);
            let tag = "é".repeat(rng.usize(1..90));
            let mut record = encode(1.0 + rng.f64(), step, &tag, f32::from_bits(rng.u32(..)));
            assert!(plain_scalar(&record).is_some() && summary_time(&record).is_some());
            assert_eq!(only_tag(&record), Some(tag.as_bytes()));

            let at = rng.usize(..record.len().min(30));
            match rng.u8(..5) {
                0 => record[at] = rng.u8(..),
                1 => record.insert(at, rng.u8(..)),
                2 => record.truncate(at),
                3 => record.extend(b"\x3a\x02\x08\x01"),
                _ => {}
            }
            let decoded = proto::Event::decode(record.as_slice());
            if let (Some(_), Ok(event)) = (summary_time(&record), &decoded) {
                assert!(matches!(event.what, Some(What::Summary(_))));
            }
            let Some(scalar) = plain_scalar(&record) else { continue };
            let ours = str::from_utf8(scalar.tag)
                .map(|tag| encode(scalar.wall_time, scalar.step, tag, scalar.value));
            assert_eq!(ours.ok(), decoded.ok().map(|event| event.encode_to_vec()));
        }
    }
}
