//! What a histogram costs its caller. tensorboard-rs cannot make one from values.

use std::hint::black_box;

use fastrand::Rng;
use half::bf16;
use tensorlog::Number;

use crate::loggers::{Logger, Ours, TfRecord};
use crate::measure::{compare, floor, medians, nanoseconds, normal, scratch};

pub const LARGE: usize = 10_000_000;

type Draw = fn(&mut Rng) -> f64;

pub fn sample(len: usize, draw: Draw) -> Vec<f32> {
    let mut random = Rng::with_seed(0);
    (0..len).map(|_| draw(&mut random) as f32).collect()
}

pub fn run() {
    println!("nanoseconds a value");
    for len in [100, 10_000, LARGE] {
        let singles = sample(len, normal);
        let mut random = Rng::with_seed(0);
        let doubles: Vec<f64> = (0..len).map(|_| normal(&mut random)).collect();
        let halves: Vec<bf16> = singles.iter().map(|&value| bf16::from_f32(value)).collect();
        row(&format!("{len} f32, normal"), &singles, &singles);
        row(&format!("{len} f64, normal"), &doubles, &doubles);
        // tfrecord does not take bf16, so it is given f32 for nothing.
        row(&format!("{len} bf16, normal"), &halves, &singles);
    }
    let shapes: [(&str, Draw); 4] = [
        ("uniform", |random| 2.0 * random.f64() - 1.0),
        ("log-normal", |random| (2.0 * normal(random)).exp()),
        ("ReLU", |random| normal(random).max(0.0)),
        ("95% zeros", |random| if random.f64() < 0.95 { 0.0 } else { normal(random) }),
    ];
    for (name, draw) in shapes {
        let values = sample(LARGE, draw);
        row(&format!("{LARGE} f32, {name}"), &values, &values);
    }

    let values = sample(LARGE, normal);
    let read = || black_box(&values).iter().fold(0, |all, value| all ^ value.to_bits());
    let [time] = medians(7, || [nanoseconds(|| _ = black_box(read()))]);
    floor("one read of 10000000 f32", time / LARGE as f64);
}

fn row<T>(what: &str, ours: &[impl Number], theirs: &[T])
where
    for<'a> &'a [T]: tfrecord::IntoHistogram,
{
    let dir = scratch();
    let mut peer = TfRecord::open(dir.path());
    let [ours, theirs] = medians(7, || {
        [time(ours), per_value(theirs.len(), || peer.write_histogram("w", 0, theirs).unwrap())]
    });
    compare(what, ours, &[("tfrecord", theirs)]);
}

pub fn time(values: &[impl Number]) -> f64 {
    let dir = scratch();
    let writer = Ours::open(dir.path());
    per_value(values.len(), || writer.add_histogram("w", values, 0).unwrap())
}

fn per_value(len: usize, mut call: impl FnMut()) -> f64 {
    let calls = (200_000 / len).max(1);
    nanoseconds(|| (0..calls).for_each(|_| call())) / (calls * len) as f64
}
