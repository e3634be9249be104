//! The range that some values cover, and whether they fit the range in which they are stored.

use std::ops::RangeInclusive;

use multiversion::multiversion;

use crate::Result;
use crate::error::ensure;
use crate::number::Numbers;

/// How far values may pass an end of their range without a warning, as a share of the range.
/// A model's output often overshoots a little, while values in another unit overshoot by far more.
pub(super) const ALLOWED_OVERSHOOT: f64 = 0.5;

/// The least and the greatest of some values, and how many of them are NaN.
pub(super) struct Extent {
    pub(super) min: f64,
    pub(super) max: f64,
    pub(super) nans: usize,
}

impl Extent {
    pub(super) fn of(values: &Numbers<'_>) -> Self {
        let mut extent = Self { min: f64::INFINITY, max: f64::NEG_INFINITY, nans: 0 };
        values.f64_chunks(|chunk| {
            for &value in chunk {
                extent.min = extent.min.min(value);
                extent.max = extent.max.max(value);
                extent.nans += usize::from(value.is_nan());
            }
        });
        extent
    }

    /// Whether the values go so far beyond `range` that they were probably meant for another.
    pub(super) fn overshoots(&self, range: RangeInclusive<f64>) -> bool {
        let margin = ALLOWED_OVERSHOOT * (range.end() - range.start());
        self.min < range.start() - margin || self.max > range.end() + margin
    }
}

/// Checks the ends of a range that the user gave.
pub(super) fn check_range(low: f64, high: f64) -> Result<()> {
    ensure!(
        low.is_finite() && high.is_finite() && low < high,
        "the range is {low}..={high}; expected finite ends, the lower first"
    );
    Ok(())
}

/// The least and the greatest finite value, if there is one.
pub(super) fn finite_extremes(values: &Numbers<'_>) -> Option<(f64, f64)> {
    let (mut least, mut greatest) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    values.f64_chunks(|chunk| widen(chunk, &mut least, &mut greatest));
    let (least, greatest) =
        (least.into_iter().reduce(f64::min)?, greatest.into_iter().reduce(f64::max)?);
    (least <= greatest).then_some((least, greatest))
}

/// How many running extremes are kept side by side, so that they can be found with vectors.
const LANES: usize = 16;

#[multiversion(targets("x86_64+avx2"))]
fn widen(values: &[f64], least: &mut [f64; LANES], greatest: &mut [f64; LANES]) {
    let (groups, rest) = values.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f64::NAN));
    for group in groups.iter().chain([&last]) {
        for ((&value, least), greatest) in group.iter().zip(&mut *least).zip(&mut *greatest) {
            // An infinity becomes NaN, which is neither less nor greater than anything.
            let value = value + value * 0.0;
            *least = if value < *least { value } else { *least };
            *greatest = if value > *greatest { value } else { *greatest };
        }
    }
}
