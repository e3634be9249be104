//! The two loops that touch every value, written so that the compiler vectorises them.
//!
//! Each is compiled for several instruction sets, and one is picked at run time. The lanes are
//! spelled out, so every version adds in the same order and gives the same bits.

use multiversion::multiversion;

use crate::number::{CHUNK, Numbers};

const LANES: usize = 16;

/// `f32` or `f64`: whichever holds the input exactly.
pub(super) trait Float: Copy + Default + Into<f64> {
    fn chunks(values: &Numbers<'_>, visit: impl FnMut(&[Self]));

    fn narrow(value: f64) -> Self;

    /// An integer that sorts as the float does. Neighbours differ by one, and both zeros are 0.
    fn key(self) -> i64;

    fn from_key(key: i64) -> Self;

    /// Of all the values in a chunk. If any is not finite, neither is `sum_squares`.
    fn moments(chunk: &[Self]) -> Moments;

    /// Finds each value's cell.
    fn locate(chunk: &[Self], grid: Grid, cells: &mut [u32]);
}

/// Cells of `1 << shift` keys each, from the key of the least value to that of the greatest.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) base: i64,
    pub(super) span: u64,
    pub(super) shift: u32,
}

impl Grid {
    pub(super) fn new(low_key: i64, high_key: i64, max_cells: u64) -> Self {
        let span = high_key.abs_diff(low_key);
        let shift = (span / max_cells).checked_ilog2().map_or(0, |log| log + 1);
        Self { base: low_key, span, shift }
    }

    /// The number of cells. It is also the cell of every value that is not finite.
    pub(super) fn len(self) -> usize {
        (self.span >> self.shift) as usize + 1
    }

    pub(super) fn cell_of(self, key: i64) -> usize {
        (key.abs_diff(self.base) >> self.shift) as usize
    }

    /// The first and last key in a cell.
    pub(super) fn keys_of(self, cell: usize) -> [i64; 2] {
        let first = (cell as u64) << self.shift;
        let last = self.span.min(first + ((1 << self.shift) - 1));
        [first, last].map(|offset| self.base.wrapping_add_unsigned(offset))
    }
}

/// Of the finite values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moments {
    pub(super) count: u64,
    pub(super) min: f64,
    pub(super) max: f64,
    pub(super) sum: f64,
    pub(super) sum_squares: f64,
}

impl Moments {
    const NONE: Self =
        Self { count: 0, min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0, sum_squares: 0.0 };

    pub(super) fn of<F: Float>(values: &Numbers<'_>) -> Self {
        let mut total = Self::NONE;
        let mut finite = Vec::new();
        F::chunks(values, |chunk| {
            let mut moments = F::moments(chunk);
            if !moments.sum_squares.is_finite() {
                finite.clear();
                finite.extend(chunk.iter().filter(|&&value| value.into().is_finite()));
                moments = F::moments(&finite);
            }
            total = total.merge(moments);
        });
        // Sums of huge f64 values can overflow, and a reader expects numbers.
        let saturate = |sum: f64| if sum.is_nan() { 0.0 } else { sum.clamp(f64::MIN, f64::MAX) };
        Self { sum: saturate(total.sum), sum_squares: saturate(total.sum_squares), ..total }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            min: if other.min < self.min { other.min } else { self.min },
            max: if other.max > self.max { other.max } else { self.max },
            sum: self.sum + other.sum,
            sum_squares: self.sum_squares + other.sum_squares,
        }
    }
}

/// Visits each chunk together with its values' cells.
pub(super) fn located_chunks<F: Float>(
    values: &Numbers<'_>,
    grid: Grid,
    mut visit: impl FnMut(&[F], &[u32]),
) {
    let mut cells = [0; CHUNK];
    F::chunks(values, |chunk| {
        let cells = &mut cells[..chunk.len()];
        F::locate(chunk, grid, cells);
        visit(chunk, cells);
    });
}

macro_rules! float {
    ($module:ident: $float:ty, $signed:ty, $unsigned:ty, $chunks:ident) => {
        pub(super) mod $module {
            use super::*;

            #[inline(always)]
            fn key(value: $float) -> $signed {
                let bits = value.to_bits() as $signed;
                if bits < 0 { <$signed>::MIN.wrapping_sub(bits) } else { bits }
            }

            #[inline(always)]
            pub(in super::super) fn portable_moments(chunk: &[$float]) -> Moments {
                let (mut min, mut max) =
                    ([<$float>::INFINITY; LANES], [<$float>::NEG_INFINITY; LANES]);
                let (mut sum, mut sum_squares) = ([0.0; LANES], [0.0; LANES]);
                let (groups, rest) = chunk.as_chunks::<LANES>();
                for group in groups {
                    for lane in 0..LANES {
                        let value = group[lane];
                        min[lane] = if value < min[lane] { value } else { min[lane] };
                        max[lane] = if value > max[lane] { value } else { max[lane] };
                        sum[lane] += f64::from(value);
                        sum_squares[lane] += f64::from(value) * f64::from(value);
                    }
                }
                // Without this the compiler shapes the loop above to suit the sums below.
                let (min, max, sum, sum_squares) =
                    std::hint::black_box((min, max, sum, sum_squares));
                let lanes = (0..LANES).map(|lane| Moments {
                    count: groups.len() as u64,
                    min: min[lane].into(),
                    max: max[lane].into(),
                    sum: sum[lane],
                    sum_squares: sum_squares[lane],
                });
                let singles = rest.iter().map(|&value| f64::from(value)).map(|value| Moments {
                    count: 1,
                    min: value,
                    max: value,
                    sum: value,
                    sum_squares: value * value,
                });
                lanes.chain(singles).fold(Moments::NONE, Moments::merge)
            }

            #[inline(always)]
            pub(in super::super) fn portable_locate(
                chunk: &[$float],
                grid: Grid,
                cells: &mut [u32],
            ) {
                let (base, span, outside) =
                    (grid.base as $signed, grid.span as $unsigned, grid.len() as u32);
                for (cell, &value) in cells.iter_mut().zip(chunk) {
                    let offset = key(value).wrapping_sub(base) as $unsigned;
                    *cell = if offset <= span { (offset >> grid.shift) as u32 } else { outside };
                }
            }

            #[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
            fn moments(chunk: &[$float]) -> Moments {
                portable_moments(chunk)
            }

            #[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
            fn locate(chunk: &[$float], grid: Grid, cells: &mut [u32]) {
                portable_locate(chunk, grid, cells);
            }

            impl Float for $float {
                fn chunks(values: &Numbers<'_>, visit: impl FnMut(&[Self])) {
                    values.$chunks(visit);
                }

                fn narrow(value: f64) -> Self {
                    value as Self
                }

                fn key(self) -> i64 {
                    key(self).into()
                }

                fn from_key(key: i64) -> Self {
                    let magnitude = Self::from_bits(key.unsigned_abs() as $unsigned);
                    if key < 0 { -magnitude } else { magnitude }
                }

                fn moments(chunk: &[Self]) -> Moments {
                    moments(chunk)
                }

                fn locate(chunk: &[Self], grid: Grid, cells: &mut [u32]) {
                    locate(chunk, grid, cells);
                }
            }
        }
    };
}

float!(single: f32, i32, u32, f32_chunks);
float!(double: f64, i64, u64, f64_chunks);
