//! Turns a sketch into the buckets that make both of TensorBoard's pictures right.
//!
//! There is an edge between each two of the Histograms tab's bins. The value at each quantile of
//! the Distributions tab has a bucket to itself, so that interpolating within it changes nothing.

use super::sketch::Sketch;
use crate::number::saturate;
use crate::proto::HistogramProto;
use crate::tensorboard::{DRAWN_BINS, DRAWN_QUANTILES};

/// The sketch must hold a finite value.
pub(super) fn histogram(sketch: &mut Sketch) -> HistogramProto {
    let Sketch { count, min, max, sum, sum_squares, .. } = *sketch;
    let ranks = sketch.ranks();
    let quantiles = DRAWN_QUANTILES
        .map(|share| ranks.value_at((u128::from(count) * u128::from(share) / 10_000) as u64));
    let spread = quantiles[quantiles.len() - 1] - quantiles[0];
    // Halving is exact, and keeps the widest ranges from overflowing.
    let half_width = (max / 2.0 - min / 2.0) / DRAWN_BINS as f64;
    let boundary = |index| (2.0 * (min / 2.0 + index as f64 * half_width)).clamp(min, max);
    let boundaries: Vec<f64> = (1..DRAWN_BINS).map(boundary).collect();

    // Each cut is the number of values to the left of an edge, and that edge.
    let mut cuts: Vec<(u64, f64)> = boundaries.iter().map(|&it| (ranks.below(it), it)).collect();
    for value in quantiles {
        // The Histograms tab loses a bucket of no width that lies between two of its bins. So the
        // bucket ends at the next float, unless that step would show on the Distributions tab.
        let next = value.next_up();
        let scale = if spread == 0.0 && boundaries.contains(&value) { max - min } else { spread };
        let is_widened = (next - value) * 4096.0 <= scale;
        cuts.push((ranks.below(value), value));
        cuts.push((ranks.up_to(value), if is_widened && value < max { next } else { value }));
    }
    // An empty first or last bucket would distort the quantiles.
    cuts.retain(|&(left, _)| 0 < left && left < count);
    cuts.push((count, max));
    cuts.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    cuts.dedup();

    let (num, sum, sum_squares) = (count as f64, saturate(sum), saturate(sum_squares));
    let mut histogram = HistogramProto { min, max, num, sum, sum_squares, ..Default::default() };
    let mut counted = 0;
    for (left, edge) in cuts {
        histogram.bucket_limit.push(edge);
        histogram.bucket.push((left - counted) as f64);
        counted = left;
    }
    histogram
}
