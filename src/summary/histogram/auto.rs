//! `Bins::Auto`: the few edges that make both of TensorBoard's pictures right.
//!
//! The Histograms tab spreads each bucket evenly over 30 equal bins, so there is an edge at each
//! bin's boundary. The Distributions tab interpolates seven quantiles within their buckets, so the
//! cell that holds a quantile is a bucket by itself. A cell too coarse for either use is refined.

use super::cells::{Cell, Census};
use super::equal_edges;
use super::kernels::{Float, Moments};
use super::tally::Tally;
use crate::number::Numbers;
use crate::tensorboard::{DRAWN_BINS, DRAWN_QUANTILES};

/// The widest that a quantile's cell may be, as a share of the outer quantiles' spread.
const QUANTILE_WIDTH: f64 = 0.009;
/// The same when the true quantile may lie in the gap beside the cell. That costs up to 93.32% of
/// the gap, and the two errors together must stay within the gap or 1% of the spread.
const QUANTILE_WIDTH_AT_GAP: f64 = 0.0006;
/// The share of all values that may be in cells which straddle a boundary.
const STRADDLING_SHARE: f64 = 0.01;
/// A cell this close to a boundary, as a share of the range, could be rounded to either side.
const NEAR_BOUNDARY: f64 = 1e-9;

/// The right edges and the counts.
pub(super) fn buckets<F: Float>(
    values: &Numbers<'_>,
    moments: &Moments,
    early: Option<Tally>,
) -> (Vec<f64>, Vec<f64>) {
    let mut census = Census::<F>::take(values, moments, early);
    loop {
        let mut plan = Plan::new(&census.cells, moments);
        plan.cut_at_quantiles();
        plan.cut_at_boundaries();
        if plan.coarse.is_empty() {
            return plan.buckets();
        }
        let mut coarse = plan.coarse;
        coarse.sort_unstable();
        coarse.dedup();
        census.refine(&coarse);
    }
}

struct Plan<'a> {
    cells: &'a [Cell],
    moments: &'a Moments,
    /// How many values are in each cell and those before it.
    totals: Vec<u64>,
    /// No more than the distance between the outer quantiles.
    spread: f64,
    /// An edge, after how many cells it comes.
    cuts: Vec<(usize, f64)>,
    /// Cells that must be refined before the cuts will do.
    coarse: Vec<usize>,
}

impl<'a> Plan<'a> {
    fn new(cells: &'a [Cell], moments: &'a Moments) -> Self {
        let mut total = 0;
        let totals = cells.iter().map(|cell| {
            total += cell.count;
            total
        });
        let totals = totals.collect();
        let mut plan =
            Self { cells, moments, totals, spread: 0.0, cuts: Vec::new(), coarse: Vec::new() };
        let [_, lower] = plan.cells_around(DRAWN_QUANTILES[0]);
        let [upper, _] = plan.cells_around(DRAWN_QUANTILES[6]);
        plan.spread = (cells[upper].low - cells[lower].high).clamp(0.0, f64::MAX);
        plan
    }

    fn cell_at(&self, rank: u64) -> usize {
        self.totals.partition_point(|&total| total <= rank)
    }

    /// The cells of the two values that the true quantile lies between.
    fn cells_around(&self, quantile: u64) -> [usize; 2] {
        let rank = quantile * (self.moments.count - 1) / 10_000;
        [self.cell_at(rank), self.cell_at(rank + 1)]
    }

    fn cut_at_quantiles(&mut self) {
        for quantile in DRAWN_QUANTILES {
            let index = self.cell_at(quantile * self.moments.count / 10_000);
            let is_inside = self.cells_around(quantile) == [index; 2];
            let share = if is_inside { QUANTILE_WIDTH } else { QUANTILE_WIDTH_AT_GAP };
            if self.cells[index].high - self.cells[index].low > share * self.spread {
                self.coarse.push(index);
            }
            self.isolate(index);
        }
    }

    fn cut_at_boundaries(&mut self) {
        let Moments { min, max, count, .. } = *self.moments;
        let near = NEAR_BOUNDARY * max - NEAR_BOUNDARY * min;
        let mut straddling = Vec::new();
        for boundary in equal_edges(min, max, DRAWN_BINS) {
            let next = self.cells.partition_point(|cell| cell.high < boundary);
            if self.cells[next].low >= boundary {
                self.cuts.push((next, boundary));
            }
            let touching = if self.cells[next].low - boundary <= near {
                Some(next)
            } else {
                next.checked_sub(1).filter(|&before| boundary - self.cells[before].high <= near)
            };
            if let Some(index) = touching {
                self.isolate(index);
                straddling.extend((!self.cells[index].is_exact()).then_some(index));
            }
        }
        let allowed = STRADDLING_SHARE * count as f64;
        let count_of = |&index: &usize| self.cells[index].count as f64;
        if straddling.iter().map(count_of).sum::<f64>() > allowed {
            let heavy =
                straddling.iter().filter(|index| count_of(index) > allowed / DRAWN_BINS as f64);
            self.coarse.extend(heavy);
        }
    }

    /// Makes a cell a bucket by itself.
    fn isolate(&mut self, index: usize) {
        let Cell { low, high, .. } = self.cells[index];
        // A bucket leaves out its right edge, so that is the next float up. But where the values
        // are only some floats apart even that step would show, and the bucket is closed instead.
        let scale =
            if self.spread > 0.0 { self.spread } else { self.moments.max - self.moments.min };
        let step_would_show = (high.next_up() - high) * 4096.0 > scale;
        self.cuts.push((index, low));
        self.cuts.push((index + 1, if step_would_show { high } else { high.next_up() }));
    }

    fn buckets(mut self) -> (Vec<f64>, Vec<f64>) {
        // An empty first or last bucket would distort the quantiles.
        self.cuts.retain(|&(before, _)| 0 < before && before < self.cells.len());
        self.cuts.push((self.cells.len(), self.moments.max));
        self.cuts.sort_unstable_by_key(|&(before, edge)| (before, edge.key()));
        let (mut edges, mut counts) = (Vec::new(), Vec::new());
        let mut counted = 0;
        // Of the cuts between two cells, the first ends a bucket and the last ends the gap.
        for cuts in self.cuts.chunk_by(|a, b| a.0 == b.0) {
            let ((before, first), (_, last)) = (cuts[0], cuts[cuts.len() - 1]);
            let total = self.totals[before - 1];
            edges.push(first);
            counts.push((total - counted) as f64);
            counted = total;
            if last > first {
                edges.push(last);
                counts.push(0.0);
            }
        }
        (edges, counts)
    }
}
