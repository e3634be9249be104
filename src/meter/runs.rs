//! Sorts and merges the runs of a sketch, without a branch that depends on the values.

use multiversion::multiversion;

pub(super) const RUN_LEN: usize = 1024;
/// A run is first sorted as this many columns at once, one in each lane of a vector.
const COLUMNS: usize = 4;
const ROWS: usize = RUN_LEN / COLUMNS;

type Row = [f64; COLUMNS];

/// An integer that sorts as the value does, and is quicker to merge. Both zeros give 0.
#[inline]
pub(super) fn key(value: f64) -> i64 {
    // No branch, because signs are often random.
    let (magnitude, sign) = (value.abs().to_bits() as i64, value.to_bits() as i64 >> 63);
    (magnitude ^ sign) - sign
}

pub(super) fn value(key: i64) -> f64 {
    f64::from_bits(key.unsigned_abs() | (key & i64::MIN) as u64)
}

/// Sorts up to [`RUN_LEN`] keys of finite values, about twice as fast as `sort_unstable`.
pub(super) fn sort(keys: &mut [i64]) {
    if keys.len() <= RUN_LEN / 2 {
        return keys.sort_unstable();
    }
    let mut rows = [[f64::INFINITY; COLUMNS]; ROWS];
    rows.as_flattened_mut().iter_mut().zip(&*keys).for_each(|(place, &key)| *place = value(key));
    sort_columns(&mut rows);
    let column = |index: usize| std::array::from_fn::<_, ROWS, _>(|row| key(rows[row][index]));
    let (mut halves, mut whole) = ([[0; RUN_LEN / 2]; 2], [0; RUN_LEN]);
    for (index, half) in halves.iter_mut().enumerate() {
        merge(&column(2 * index), &column(2 * index + 1), |place, key| half[place] = key);
    }
    merge(&halves[0], &halves[1], |place, key| whole[place] = key);
    keys.copy_from_slice(&whole[..keys.len()]);
}

/// Merges two runs, and keeps every other key from the one at `first`, which is 0 or 1.
pub(super) fn merge_and_halve(left: &[i64], right: &[i64], first: usize) -> Vec<i64> {
    let mut merged = [0; 2 * RUN_LEN];
    merge(left, right, |place, key| merged[place] = key);
    merged.as_chunks::<2>().0.iter().map(|pair| pair[first]).collect()
}

/// Gives each key of two sorted lists of equal length its place among them all.
#[inline(always)]
fn merge(left: &[i64], right: &[i64], mut put: impl FnMut(usize, i64)) {
    // Each half of the result takes as many keys as one list has, so neither list can run out. The
    // two halves are merged at once, from opposite ends, so that the processor can overlap them.
    let (len, mut from_start, mut from_end) = (left.len(), 0, 0);
    for taken in 0..len {
        let (a, b) = (left[from_start], right[taken - from_start]);
        from_start += usize::from(a <= b);
        put(taken, a.min(b));
        let (a, b) = (left[len - 1 - from_end], right[len - 1 - (taken - from_end)]);
        from_end += usize::from(a > b);
        put(2 * len - 1 - taken, a.max(b));
    }
}

/// Batcher's bitonic network.
#[multiversion(targets("x86_64+avx2"))]
fn sort_columns(rows: &mut [Row; ROWS]) {
    for sorted in (0..ROWS.ilog2()).map(|power| 1 << power) {
        for block in rows.chunks_exact_mut(2 * sorted) {
            let (low, high) = block.split_at_mut(sorted);
            low.iter_mut().zip(high.iter_mut().rev()).for_each(order);
        }
        for distance in (0..sorted.ilog2()).rev().map(|power| 1 << power) {
            for block in rows.chunks_exact_mut(2 * distance) {
                let (low, high) = block.split_at_mut(distance);
                low.iter_mut().zip(high).for_each(order);
            }
        }
    }
}

#[inline(always)]
fn order((low, high): (&mut Row, &mut Row)) {
    let (a, b) = (*low, *high);
    *low = std::array::from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] });
    *high = std::array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(0);
        let extremes = [0.0, -0.0, 5e-324, -5e-324, f64::MIN, f64::MAX];
        for len in [0, 512, 513, 1000, RUN_LEN] {
            let mut draw = |_| *extremes.get(random.usize(..12)).unwrap_or(&(random.f64() - 0.5));
            let mut keys: Vec<i64> = (0..len).map(|index| key(draw(index))).collect();
            let mut expected = keys.clone();
            expected.sort_unstable();
            sort(&mut keys);
            assert_eq!(keys, expected);
        }
    }
}
