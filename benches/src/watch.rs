//! What `watch` costs on finite values, against one read of the same memory.

use std::hint::black_box;

use half::{bf16, f16};
use tensorlog::Number;

use crate::histograms::{LARGE, sample};
use crate::loggers::{Logger, Ours};
use crate::measure::{medians, nanoseconds, normal, scratch};

/// `watch` should take at most this many times as long as the read.
const TARGET: f64 = 1.5;

pub fn run() {
    println!("nanoseconds a value; the target is at most {TARGET} reads");
    for len in [10_000, 1_000_000, LARGE] {
        let singles = sample(len, normal);
        row("f32", &singles, |value| value.to_bits());
        row("f64", &converted(&singles, f64::from), |value| value.to_bits());
        row("f16", &converted(&singles, f16::from_f32), |value| value.to_bits());
        row("bf16", &converted(&singles, bf16::from_f32), |value| value.to_bits());
    }
}

fn converted<T>(values: &[f32], convert: impl Fn(f32) -> T) -> Vec<T> {
    values.iter().copied().map(convert).collect()
}

fn row<T: Number, Bits>(name: &str, values: &[T], bits: impl Fn(&T) -> Bits + Copy)
where
    Bits: Default + std::ops::BitXor<Output = Bits>,
{
    let dir = scratch();
    let writer = Ours::open(dir.path());
    let calls = LARGE / values.len();
    let per_value =
        |call: &dyn Fn()| nanoseconds(|| (0..calls).for_each(|_| call())) / LARGE as f64;
    let read = || black_box(values).iter().map(bits).fold(Bits::default(), Bits::bitxor);
    let [watch, read] = medians(21, || {
        [
            per_value(&|| writer.watch("blocks.0.mlp", black_box(values), 0).unwrap()),
            per_value(&|| _ = black_box(read())),
        ]
    });
    let what = format!("{} {name}", values.len());
    println!("{what:<44} {watch:>9.3} | one read {read:>9.3} | {:.2} reads", watch / read);
}
