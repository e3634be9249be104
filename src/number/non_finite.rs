//! Counts NaNs and infinities as fast as memory can be read.

use multiversion::multiversion;

/// The most values that are counted in one go, so that even a 16-bit count cannot overflow.
const BLOCK: usize = 1 << 15;

/// The count is as wide as the float, so that the compiler keeps both in the same vector lanes.
macro_rules! counter {
    ($name:ident: $float:ty, $count:ty) => {
        #[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
        pub(super) fn $name(values: &[$float]) -> usize {
            let mut total = 0;
            for block in values.chunks(BLOCK) {
                let mut count: $count = 0;
                for value in block {
                    count += <$count>::from(!value.is_finite());
                }
                total += count as usize;
            }
            total
        }
    };
}

counter!(in_f32: f32, u32);
counter!(in_f64: f64, u64);
#[cfg(feature = "half")]
counter!(in_f16: half::f16, u16);
#[cfg(feature = "half")]
counter!(in_bf16: half::bf16, u16);
