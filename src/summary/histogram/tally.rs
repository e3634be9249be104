//! A count of the values in each cell of a grid.

use super::grid::Grid;
use super::kernels::Float;
use crate::number::{CHUNK, Numbers};

/// How many powers of two get cells, down from the greatest magnitude.
const OCTAVES: i64 = 48;
/// Enough for 1,024 cells in each of them, on both sides of zero, which seldom need refining.
const MAX_CELLS: usize = 100_000;
const MIN_CELLS: usize = 2_200;

/// Smaller inputs stay in the cache, where a second pass costs little.
const MIN_GUESSED_LEN: usize = 50_000;
const SAMPLE_LEN: usize = 256;
/// How far beyond the sample's greatest magnitude a guess reaches, if it takes in zero.
const HEADROOM: f64 = 1024.0;

pub(super) fn grid_for<F: Float>(keys: [i64; 2], values: usize) -> Grid {
    Grid::new(keys, OCTAVES * F::OCTAVE, (values / 3).clamp(MIN_CELLS, MAX_CELLS))
}

pub(super) struct Tally {
    grid: Grid,
    /// The last is of the values outside the grid.
    counts: Vec<u32>,
    scratch: Vec<u32>,
}

impl Tally {
    fn new(grid: Grid) -> Self {
        Self { grid, counts: vec![0; grid.len + 1], scratch: vec![0; CHUNK] }
    }

    pub(super) fn of<F: Float>(values: &Numbers<'_>, grid: Grid) -> Self {
        let mut tally = Self::new(grid);
        F::chunks(values, |chunk| tally.add(chunk));
        tally
    }

    /// An empty tally that, going by a sample, will cover all the values. They can then be counted
    /// in the same pass that finds their range, and memory is read once instead of twice.
    pub(super) fn guess<F: Float>(values: &Numbers<'_>) -> Option<Self> {
        let len = Some(values.len()).filter(|&len| len >= MIN_GUESSED_LEN)?;
        let sample = (0..len).step_by((len / SAMPLE_LEN) | 1).map(|index| values.get(index));
        let finite = sample.filter(|value| value.is_finite()).map(|value| (value, value));
        let (min, max) = finite.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let mut range = [min - (max - min), max + (max - min)];
        if range[0] <= 0.0 && range[1] >= 0.0 {
            range = [-HEADROOM, HEADROOM].map(|factor| factor * max.max(-min));
        }
        (min < max).then(|| Self::new(grid_for::<F>(range.map(|end| F::narrow(end).key()), len)))
    }

    pub(super) fn grid(&self) -> Grid {
        self.grid
    }

    pub(super) fn covers(&self, keys: [i64; 2]) -> bool {
        keys.iter().all(|&key| self.grid.cell_of(key) < self.grid.len)
    }

    pub(super) fn add<F: Float>(&mut self, chunk: &[F]) {
        let cells = &mut self.scratch[..chunk.len()];
        F::locate(chunk, self.grid, cells);
        count(cells, &mut self.counts, chunk.as_ptr_range().end);
    }

    /// The first and last key, and the count, of each cell that is not empty.
    pub(super) fn occupied(&self) -> impl Iterator<Item = ([i64; 2], u32)> {
        let cells = self.counts[..self.grid.len].iter().enumerate();
        cells
            .filter(|&(_, &count)| count > 0)
            .map(|(cell, &count)| (self.grid.keys_of(cell), count))
    }
}

/// Counting leaves memory idle, so the chunk that starts at `next` is fetched meanwhile.
fn count<F>(cells: &[u32], counts: &mut [u32], next: *const F) {
    let (groups, rest) = cells.as_chunks::<8>();
    for (index, group) in groups.iter().enumerate() {
        prefetch(next.wrapping_add(8 * index).cast());
        group.iter().for_each(|&cell| counts[cell as usize] += 1);
    }
    rest.iter().for_each(|&cell| counts[cell as usize] += 1);
}

#[cfg(target_arch = "x86_64")]
fn prefetch(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has this instruction, and it is only a hint, which cannot
    // fault at any address. In the `histograms` benchmark it saves a quarter of the time.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_: *const i8) {}
