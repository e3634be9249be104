//! Cells that a value finds from its bits alone, with no logarithm or search.
//!
//! This works on keys: integers that sort as the floats do, and are zero for both zeros. Dropping
//! a key's low bits gives cells that are equal within each power of two.

/// Zero has a cell to itself, since sparse gradients and ReLU outputs are mostly zeros. On each
/// side of it, one cell takes every magnitude up to `floor`, so that none are spent on the many
/// powers of two too small to see. Each of the others is `1 << shift` keys wide.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) floor: i64,
    pub(super) shift: u32,
    /// The first cell, counted from zero's.
    pub(super) first: i64,
    /// The number of cells. It is also the cell of every value outside the grid.
    pub(super) len: usize,
}

impl Grid {
    /// About `max_cells` at most, which reach `depth` keys down from the greatest magnitude.
    pub(super) fn new([low, high]: [i64; 2], depth: i64, max_cells: usize) -> Self {
        let floor = (low.abs().max(high.abs()) - depth).max(0);
        let above_floor = |key: i64| key - key.clamp(-floor, floor);
        let span = above_floor(high).abs_diff(above_floor(low));
        let shift = (span / max_cells as u64).checked_ilog2().map_or(0, |log| log + 1);
        let grid = Self { floor, shift, first: 0, len: 0 };
        let first = grid.rank(low);
        Self { first, len: (grid.rank(high) - first + 1) as usize, ..grid }
    }

    /// The key's cell, counted from zero's.
    fn rank(self, key: i64) -> i64 {
        key.signum() * ((key.abs().max(self.floor) >> self.shift) - self.bias())
    }

    /// What to take from a shifted magnitude so that the floor's rank is 1.
    pub(super) fn bias(self) -> i64 {
        (self.floor >> self.shift) - 1
    }

    pub(super) fn cell_of(self, key: i64) -> usize {
        (self.rank(key).wrapping_sub(self.first) as u64).min(self.len as u64) as usize
    }

    /// The first and last key in a cell.
    pub(super) fn keys_of(self, cell: usize) -> [i64; 2] {
        let rank = self.first + cell as i64;
        let start = (rank.abs() + self.bias()) << self.shift;
        let (least, greatest) =
            (if rank.abs() == 1 { 1 } else { start }, start | ((1 << self.shift) - 1));
        match rank {
            0 => [0, 0],
            1.. => [least, greatest],
            _ => [-greatest, -least],
        }
    }
}
