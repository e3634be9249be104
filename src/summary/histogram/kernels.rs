//! The two loops that touch every value, written so that the compiler vectorises them.
//!
//! Each is compiled for several instruction sets, and one is picked at run time. The lanes are
//! spelled out, so every version adds in the same order and gives the same bits.

use multiversion::multiversion;

use super::grid::Grid;
use crate::number::Numbers;

const LANES: usize = 16;

/// `f32` or `f64`: whichever holds the input exactly.
pub(super) trait Float: Copy + Default + Into<f64> {
    /// The keys in one power of two.
    const OCTAVE: i64;

    fn chunks(values: &Numbers<'_>, visit: impl FnMut(&[Self]));

    /// The nearest finite value.
    fn narrow(value: f64) -> Self;

    /// An integer that sorts as the float does. Neighbours differ by one, and both zeros are 0.
    fn key(self) -> i64;

    fn from_key(key: i64) -> Self;

    /// Of all the values in a chunk. If any is not finite, neither is `sum_squares`.
    fn moments(chunk: &[Self]) -> Moments;

    /// Finds each value's cell.
    fn locate(chunk: &[Self], grid: Grid, cells: &mut [u32]);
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

    /// Shows `visit` each chunk while it is still in the cache.
    pub(super) fn of<F: Float>(values: &Numbers<'_>, mut visit: impl FnMut(&[F])) -> Self {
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
            visit(chunk);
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

macro_rules! float {
    ($module:ident: $float:ty, $signed:ty, $unsigned:ty, $chunks:ident) => {
        pub(super) mod $module {
            use super::*;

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
                // `Grid::cell_of`, in lanes no wider than the float.
                let [floor, bias, first] =
                    [grid.floor, grid.bias(), grid.first].map(|n| n as $signed);
                for (cell, &value) in cells.iter_mut().zip(chunk) {
                    let bits = value.to_bits() as $signed;
                    let magnitude = bits & <$signed>::MAX;
                    let rank = (magnitude.max(floor) >> grid.shift).wrapping_sub(bias);
                    let rank = if bits < 0 { rank.wrapping_neg() } else { rank };
                    let rank = if magnitude == 0 { 0 } else { rank };
                    *cell =
                        (rank.wrapping_sub(first) as $unsigned).min(grid.len as $unsigned) as u32;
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
                const OCTAVE: i64 = 1 << (Self::MANTISSA_DIGITS - 1);

                fn chunks(values: &Numbers<'_>, visit: impl FnMut(&[Self])) {
                    values.$chunks(visit);
                }

                fn narrow(value: f64) -> Self {
                    (value as Self).clamp(Self::MIN, Self::MAX)
                }

                fn key(self) -> i64 {
                    let bits = self.to_bits() as $signed;
                    (if bits < 0 { <$signed>::MIN.wrapping_sub(bits) } else { bits }).into()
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
