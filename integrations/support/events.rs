//! Reads back what a test logged. Stock TensorBoard judges the examples, in `tests/python`.

use std::path::Path;

use tensorlog::read::{Run, Value};

/// The tags and values of one run, in order.
pub fn values(dir: impl AsRef<Path>) -> Vec<(String, Value)> {
    let events = Run::open(&dir).unwrap().events().map(Result::unwrap);
    events.map(|event| (event.tag().to_owned(), event.into_value())).collect()
}

/// The steps and values of one tag.
pub fn scalars(dir: impl AsRef<Path>, tag: &str) -> Vec<(i64, f32)> {
    let points = Run::open(&dir).unwrap().scalars(tag).map(Result::unwrap);
    points.map(|point| (point.step(), point.value() as f32)).collect()
}

/// Asserts each histogram's tag, and the count, sum and sum of squares of its values.
#[track_caller]
pub fn assert_histograms(dir: impl AsRef<Path>, expected: &[(&str, &[f64])]) {
    let found: Vec<_> = values(dir).into_iter().map(|(tag, value)| (tag, totals(&value))).collect();
    let expected = expected.iter().map(|&(tag, values)| {
        let sum_squares = values.iter().map(|value| value * value).sum();
        (tag.to_owned(), [values.len() as f64, values.iter().sum(), sum_squares].map(|n| n as f32))
    });
    assert_eq!(found, expected.collect::<Vec<_>>());
}

fn totals(value: &Value) -> [f32; 3] {
    let Value::Histogram(histogram) = value else { panic!("{value:?} is not a histogram") };
    [histogram.count(), histogram.sum().unwrap(), histogram.sum_squares().unwrap()]
        .map(|n| n as f32)
}
