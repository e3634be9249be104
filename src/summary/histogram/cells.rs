//! A fine count of the values, which can be made finer where it matters.

use std::marker::PhantomData;

use super::grid::Grid;
use super::kernels::{Float, Moments};
use super::tally::{Tally, grid_for};
use crate::number::{CHUNK, Numbers};

/// Up to this many values are copied and sorted, which tells everything about them.
const MAX_SORTED_INPUT: usize = 512;
/// Likewise for the values in the cells being refined.
const MAX_SORTED_SHARE: u64 = 32_768;
/// Splitting takes at least nine bits off a cell's keys, so eight splits make any cell exact.
const SPLIT_CELLS: usize = 1024;

/// `count` values, at least one, none below `low` or above `high`.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) count: u64,
}

impl Cell {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, count: 0 };

    pub(super) fn is_exact(&self) -> bool {
        self.low == self.high
    }
}

pub(super) struct Census<'a, F> {
    values: &'a Numbers<'a>,
    grid: Grid,
    /// Ascending and disjoint.
    pub(super) cells: Vec<Cell>,
    float: PhantomData<F>,
}

impl<'a, F: Float> Census<'a, F> {
    /// Uses the early tally if it turned out to cover every value, and otherwise counts afresh.
    pub(super) fn take(values: &'a Numbers<'a>, moments: &Moments, early: Option<Tally>) -> Self {
        let keys = [moments.min, moments.max].map(|end| F::narrow(end).key());
        let early = early.filter(|tally| tally.covers(keys));
        let grid = early.as_ref().map_or(grid_for::<F>(keys, values.len()), Tally::grid);
        let cells = if values.len() <= MAX_SORTED_INPUT {
            let mut finite = values.to_f64s();
            finite.retain(|value| value.is_finite());
            exact_cells(finite)
        } else {
            let tally = early.unwrap_or_else(|| Tally::of::<F>(values, grid));
            let cell = |(bounds, count): ([i64; 2], u32)| {
                let [low, high] = bounds.map(|key| F::from_key(key.clamp(keys[0], keys[1])).into());
                Cell { low, high, count: count.into() }
            };
            tally.occupied().map(cell).collect()
        };
        Self { values, grid, cells, float: PhantomData }
    }

    /// Replaces the cells at these ascending indices with finer ones, in one pass over the values.
    pub(super) fn refine(&mut self, indices: &[usize]) {
        let coarse: Vec<Cell> = indices.iter().map(|&index| self.cells[index]).collect();
        let mut fine = if coarse.iter().map(|cell| cell.count).sum::<u64>() <= MAX_SORTED_SHARE {
            let mut found = Vec::new();
            self.visit_values_in(&coarse, |_, value| found.push(value));
            exact_cells(found)
        } else {
            self.split(&coarse)
        };
        for &index in indices {
            self.cells[index].count = 0;
        }
        self.cells.append(&mut fine);
        self.cells.retain(|cell| cell.count > 0);
        // Two ascending runs, which a stable sort merges in linear time.
        self.cells.sort_by_key(|cell| cell.low.key());
    }

    /// Each part keeps its true bounds, so a part that holds one repeated value is exact at once.
    fn split(&self, coarse: &[Cell]) -> Vec<Cell> {
        let grid =
            |cell: &Cell| Grid::new([cell.low.key(), cell.high.key()], i64::MAX, SPLIT_CELLS);
        let mut parts: Vec<_> =
            coarse.iter().map(grid).map(|grid| (grid, vec![Cell::EMPTY; grid.len])).collect();
        self.visit_values_in(coarse, |index, value| {
            let (grid, cells) = &mut parts[index];
            let cell = &mut cells[grid.cell_of(value.key())];
            if value < cell.low || value > cell.high {
                (cell.low, cell.high) = (cell.low.min(value), cell.high.max(value));
            }
            cell.count += 1;
        });
        parts.into_iter().flat_map(|(_, cells)| cells).collect()
    }

    /// Visits each value that lies in one of `cells`, with the index of that cell.
    fn visit_values_in(&self, cells: &[Cell], mut visit: impl FnMut(usize, f64)) {
        // For each cell of the grid, the first of `cells` in it. Most have none.
        const NONE: u8 = u8::MAX;
        let mut first_in = vec![NONE; self.grid.len + 1];
        for (index, cell) in cells.iter().enumerate().rev() {
            first_in[self.grid.cell_of(F::narrow(cell.low).key())] = index as u8;
        }
        let mut grid_cells = [0; CHUNK];
        F::chunks(self.values, |chunk| {
            F::locate(chunk, self.grid, &mut grid_cells);
            for (&value, &grid_cell) in chunk.iter().zip(&grid_cells) {
                let first = first_in[grid_cell as usize];
                if first != NONE {
                    let value = value.into();
                    let found =
                        (first.into()..cells.len()).find(|&index| value <= cells[index].high);
                    if let Some(index) = found.filter(|&index| value >= cells[index].low) {
                        visit(index, value);
                    }
                }
            }
        });
    }
}

fn exact_cells(values: Vec<f64>) -> Vec<Cell> {
    let mut keys: Vec<i64> = values.into_iter().map(Float::key).collect();
    keys.sort_unstable();
    let cell = |equal: &[i64]| {
        let value = f64::from_key(equal[0]);
        Cell { low: value, high: value, count: equal.len() as u64 }
    };
    keys.chunk_by(|a, b| a == b).map(cell).collect()
}
