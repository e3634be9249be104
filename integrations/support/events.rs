//! Reads back what a test logged. Stock TensorBoard judges the examples in `tests/python`.
#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::path::Path;

use prost::Message;

#[derive(Message)]
struct Event {
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(message, tag = "5")]
    summary: Option<Summary>,
    #[prost(bytes, optional, tag = "7")]
    session_log: Option<Vec<u8>>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Value>,
}

#[derive(Message, PartialEq)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub tag: String,
    #[prost(float, tag = "2")]
    pub scalar: f32,
    #[prost(bytes, tag = "4")]
    pub image: Vec<u8>,
    #[prost(message, required, tag = "5")]
    pub histogram: Histogram,
}

#[derive(Message, PartialEq)]
pub struct Histogram {
    #[prost(double, tag = "1")]
    min: f64,
    #[prost(double, tag = "2")]
    max: f64,
    #[prost(double, tag = "3")]
    count: f64,
    #[prost(double, tag = "4")]
    sum: f64,
}

/// The steps and values of one run, less those that a resume has purged.
pub fn values(run: impl AsRef<Path>) -> Vec<(i64, Value)> {
    let entries = fs::read_dir(&run).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.is_file()).collect();
    files.sort();
    let mut values = Vec::new();
    for event in files.iter().flat_map(|file| events(&fs::read(file).unwrap())) {
        if event.session_log.is_some() {
            values.retain(|&(step, _)| step < event.step);
        }
        let logged = event.summary.unwrap_or_default().values;
        values.extend(logged.into_iter().map(|value| (event.step, value)));
    }
    values
}

pub fn scalars(run: impl AsRef<Path>, tag: &str) -> Vec<(i64, f32)> {
    let tagged = values(run).into_iter().filter(|(_, value)| value.tag == tag);
    tagged.map(|(step, value)| (step, value.scalar)).collect()
}

/// Asserts each histogram's tag, and that it has the least, greatest, count and sum of the values.
#[track_caller]
pub fn assert_histograms(run: impl AsRef<Path>, expected: &[(&str, &[f64])]) {
    let expected = expected.iter().map(|&(tag, values)| {
        let min = values.iter().copied().fold(f64::INFINITY, f64::min);
        let max = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let (count, sum) = (values.len() as f64, values.iter().sum());
        (tag.to_owned(), Histogram { min, max, count, sum })
    });
    let found = values(run).into_iter().map(|(_, value)| (value.tag, value.histogram));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}

fn events(mut file: &[u8]) -> Vec<Event> {
    const CHECKSUM: usize = 4;
    let mut events = Vec::new();
    while let Some((len, rest)) = file.split_first_chunk() {
        let (data, rest) = rest[CHECKSUM..].split_at(u64::from_le_bytes(*len) as usize);
        events.push(Event::decode(data).unwrap());
        file = &rest[CHECKSUM..];
    }
    events
}
