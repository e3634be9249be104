//! The mean of the latest values.

use super::sum::Sum;

pub(super) const MAX_WINDOW_LEN: usize = 1_000_000;
const BLOCK_LEN: usize = 1024;

/// Nothing is ever subtracted from a sum, since a huge value or a NaN would leave a trace in it.
/// Instead each block of values is summed again after it changes.
pub(super) struct Window {
    /// A ring, once it has grown to `len`.
    values: Vec<f64>,
    len: usize,
    next: usize,
    /// The sum of each block, or `None` if the block has changed.
    block_sums: Vec<Option<Sum>>,
    /// Whether a NaN has been pushed since the last dump. It may have left the window already.
    has_new_nan: bool,
}

impl Window {
    pub(super) fn new(len: usize) -> Self {
        let block_sums = vec![None; len.div_ceil(BLOCK_LEN)];
        Self { values: Vec::with_capacity(len), len, next: 0, block_sums, has_new_nan: false }
    }

    #[inline]
    pub(super) fn push(&mut self, value: f64) {
        match self.values.get_mut(self.next) {
            Some(oldest) => *oldest = value,
            None => self.values.push(value),
        }
        self.has_new_nan |= value.is_nan();
        self.block_sums[self.next / BLOCK_LEN] = None;
        self.next = if self.next + 1 == self.len { 0 } else { self.next + 1 };
    }

    /// The number for a dump to log. The values stay in the window.
    pub(super) fn take_mean(&mut self) -> f64 {
        if std::mem::take(&mut self.has_new_nan) { f64::NAN } else { self.mean() }
    }

    /// Undoes `take_mean`, for a dump that was refused.
    pub(super) fn put_back(&mut self, mean: f64) {
        self.has_new_nan |= mean.is_nan();
    }

    fn mean(&mut self) -> f64 {
        let mut sum = Sum::default();
        for (block, block_sum) in self.values.chunks(BLOCK_LEN).zip(&mut self.block_sums) {
            sum.merge(*block_sum.get_or_insert_with(|| {
                let mut block_sum = Sum::default();
                block.iter().for_each(|&value| block_sum.add(value));
                block_sum
            }));
        }
        sum.value() / self.values.len() as f64
    }
}
