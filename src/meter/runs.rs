//! Sorts and merges the runs of a sketch, without a branch that depends on the values.

use multiversion::multiversion;

pub(super) const RUN_LEN: usize = 1024;
/// A run is sorted as this many columns at once, one in each lane of a vector.
const COLUMNS: usize = 4;
const ROWS: usize = RUN_LEN / COLUMNS;

type Row = [f64; COLUMNS];

/// No row then lies across two cache lines.
#[repr(align(32))]
struct Aligned([Row; ROWS]);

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

/// Merges two runs, and keeps every other key from the one at `first`, which is 0 or 1.
pub(super) fn merge_and_halve(left: &[i64], right: &[i64], first: usize) -> Vec<i64> {
    // Each half of the result takes as many keys as one run has, so neither run can run out. The
    // two halves are merged at once, from opposite ends, so that the processor can overlap them.
    let mut kept = vec![0; RUN_LEN];
    let (mut from_start, mut from_end) = ([0, 0], [0, 0]);
    let mut least = || {
        let (a, b) = (left[from_start[0]], right[from_start[1]]);
        from_start[0] += usize::from(a <= b);
        from_start[1] += usize::from(a > b);
        a.min(b)
    };
    let mut greatest = || {
        let (a, b) = (left[RUN_LEN - 1 - from_end[0]], right[RUN_LEN - 1 - from_end[1]]);
        from_end[0] += usize::from(a > b);
        from_end[1] += usize::from(a <= b);
        a.max(b)
    };
    for index in 0..RUN_LEN / 2 {
        kept[index] = [least(), least()][first];
        kept[RUN_LEN - 1 - index] = [greatest(), greatest()][1 - first];
    }
    kept
}

/// Sorts up to [`RUN_LEN`] keys of finite values. The network takes three quarters of the time.
pub(super) fn sort(keys: &mut [i64]) {
    if keys.len() <= RUN_LEN / 2 { keys.sort_unstable() } else { sort_by_network(keys) }
}

/// Batcher's bitonic network. The order runs down each column, and then on to the next.
#[multiversion(targets("x86_64+avx2"))]
fn sort_by_network(keys: &mut [i64]) {
    let mut grid = Aligned([[f64::INFINITY; COLUMNS]; ROWS]);
    let rows = &mut grid.0;
    rows.as_flattened_mut().iter_mut().zip(&*keys).for_each(|(place, &key)| *place = value(key));
    for len in (1..=ROWS.ilog2()).map(|power| 1 << power) {
        rows.chunks_exact_mut(len).for_each(|block| block[len / 2..].reverse());
        clean(rows, len);
    }
    for width in [2, 4] {
        // Turning the later half of each group of columns round makes the group bitonic.
        let turned = |row: Row, other: Row| match width {
            2 => [row[0], other[1], row[2], other[3]],
            _ => [row[0], row[1], other[3], other[2]],
        };
        let (top, bottom) = rows.split_at_mut(ROWS / 2);
        for (a, b) in top.iter_mut().zip(bottom.iter_mut().rev()) {
            [*a, *b] = [turned(*a, *b), turned(*b, *a)].map(|row| order_across(row, width));
        }
        clean(rows, ROWS);
    }
    for (column, keys) in keys.chunks_mut(ROWS).enumerate() {
        keys.iter_mut().zip(&*rows).for_each(|(place, row)| *place = key(row[column]));
    }
}

/// Sorts each block of `len` rows, whose columns must rise and then fall.
#[inline(always)]
fn clean(rows: &mut [Row; ROWS], mut len: usize) {
    while len >= 4 {
        for block in rows.chunks_exact_mut(len) {
            let (top, bottom) = block.split_at_mut(len / 2);
            let ((a, b), (c, d)) = (top.split_at_mut(len / 4), bottom.split_at_mut(len / 4));
            // Two stages at once, while the rows are in registers.
            for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
                let ([first, third], [second, fourth]) = (order(*a, *c), order(*b, *d));
                ([*a, *b], [*c, *d]) = (order(first, second), order(third, fourth));
            }
        }
        len /= 4;
    }
    if len == 2 {
        rows.as_chunks_mut().0.iter_mut().for_each(|pair| *pair = order(pair[1], pair[0]));
    }
}

#[inline(always)]
fn order(a: Row, b: Row) -> [Row; 2] {
    let pick = |is_first: fn(&f64, &f64) -> bool| {
        std::array::from_fn(|lane| if is_first(&a[lane], &b[lane]) { a[lane] } else { b[lane] })
    };
    [pick(f64::lt), pick(f64::gt)]
}

/// The stages of a merge of `width` columns that compare one column with another.
#[inline(always)]
fn order_across(mut row: Row, width: usize) -> Row {
    if width == 4 {
        let [low, high] = order(row, [row[2], row[3], row[0], row[1]]);
        row = [low[0], low[1], high[2], high[3]];
    }
    let [low, high] = order(row, [row[1], row[0], row[3], row[2]]);
    [low[0], high[1], low[2], high[3]]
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
