//! A weighted sample of any number of values, from which their quantiles can be read.
//!
//! This is the sketch of Manku, Rajagopalan and Lindsay (1999). Values are sorted into runs. Two
//! runs of equal weight are merged, and every other value is kept, as one run of twice the weight.
//! A coin decides which half is kept, so the errors mostly cancel. Once there are too many levels
//! of runs, only one random value of each 2, 4, 8... that arrive is looked at.
//!
//! Only the order of the values matters, so drift, scale and ties cannot make it worse. A rank's
//! standard error is under 0.1% of the count, and the halving alone can cost at most 0.05% for
//! each level.

use std::mem::{swap, take};

use super::runs::{RUN_LEN, key, merge_and_halve, sort, value};

/// So thinning starts at two million values, and keeps at least one million.
const LEVELS: usize = 11;

pub(super) struct Sketch {
    /// Of the finite values, as the minimum, maximum and sums are.
    pub(super) count: u64,
    pub(super) non_finite: u64,
    pub(super) min: f64,
    pub(super) max: f64,
    pub(super) sum: f64,
    pub(super) sum_squares: f64,
    /// Keys that are not yet in a run. Each stands for `stride` values.
    unsorted: Vec<i64>,
    /// Each is empty or a sorted run. A key at level `n` stands for `stride << n` values.
    levels: [Vec<i64>; LEVELS],
    /// One value is kept from each block of this many. It is a power of two.
    stride: u64,
    /// How many values to pass over before the next one that is kept.
    skip: u64,
    /// How many values of its block follow that one.
    rest_of_block: u64,
    /// It starts from a constant, so the same calls give the same histogram.
    random_state: u64,
}

impl Default for Sketch {
    fn default() -> Self {
        Self {
            count: 0,
            non_finite: 0,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            sum: 0.0,
            sum_squares: 0.0,
            unsorted: Vec::new(),
            levels: Default::default(),
            stride: 1,
            skip: 0,
            rest_of_block: 0,
            random_state: 0,
        }
    }
}

impl Sketch {
    pub(super) fn extend(&mut self, values: impl Iterator<Item = f64>) {
        // Local copies stay in registers.
        let Self { mut count, mut min, mut max, mut sum, mut sum_squares, .. } = *self;
        for value in values {
            if !value.is_finite() {
                self.non_finite += 1;
                continue;
            }
            count += 1;
            min = if value < min { value } else { min };
            max = if value > max { value } else { max };
            sum += value;
            sum_squares += value * value;
            if self.stride == 1 && self.unsorted.len() < RUN_LEN - 1 {
                self.unsorted.push(key(value));
            } else {
                self.sample(key(value), 1);
            }
        }
        (self.count, self.min, self.max) = (count, min, max);
        (self.sum, self.sum_squares) = (sum, sum_squares);
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        // The work is in proportion to the count of the one that is replayed.
        if other.count > self.count {
            swap(self, &mut other);
        }
        self.count += other.count;
        self.non_finite += other.non_finite;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum += other.sum;
        self.sum_squares += other.sum_squares;
        for (run, weight) in other.runs() {
            run.iter().for_each(|&key| self.sample(key, weight));
        }
    }

    /// The sample, ready to be asked for ranks.
    pub(super) fn ranks(&mut self) -> Ranks<'_> {
        sort(&mut self.unsorted);
        let weight = self.runs().map(|(run, weight)| run.len() as u64 * weight).sum();
        Ranks { sketch: self, weight }
    }

    /// Each list of keys, with the number of values that a key in it stands for.
    fn runs(&self) -> impl Iterator<Item = (&[i64], u64)> {
        let levels =
            self.levels.iter().zip(0..).map(|(run, level)| (&run[..], self.stride << level));
        levels.chain([(&self.unsorted[..], self.stride)])
    }

    /// Offers a key `times` times in a row.
    #[inline]
    fn sample(&mut self, key: i64, mut times: u64) {
        while times > self.skip {
            times -= self.skip + 1;
            self.unsorted.push(key);
            if self.unsorted.len() == RUN_LEN {
                self.make_run();
            }
            let chosen = if self.stride == 1 { 0 } else { self.random() & (self.stride - 1) };
            self.skip = self.rest_of_block + chosen;
            self.rest_of_block = self.stride - 1 - chosen;
        }
        self.skip -= times;
    }

    /// Sorts the unsorted keys, and carries them up the levels as in binary addition.
    #[inline(never)]
    fn make_run(&mut self) {
        let mut run = std::mem::replace(&mut self.unsorted, Vec::with_capacity(RUN_LEN));
        sort(&mut run);
        for level in 0..LEVELS {
            let other = take(&mut self.levels[level]);
            if other.is_empty() {
                self.levels[level] = run;
                return;
            }
            run = merge_and_halve(&run, &other, self.random() as usize & 1);
        }
        // Every level is now empty, so each can stand for twice as much.
        self.stride *= 2;
        self.levels[LEVELS - 1] = run;
    }

    /// Hashes a counter, since the crate has a hash function and no generator.
    fn random(&mut self) -> u64 {
        self.random_state += 1;
        xxhash_rust::xxh3::xxh3_64(&self.random_state.to_le_bytes())
    }
}

/// Estimates of how the values of a sketch are spread. The sketch must not be empty.
pub(super) struct Ranks<'a> {
    sketch: &'a Sketch,
    /// Of the whole sample. It differs from the count by less than a stride.
    weight: u64,
}

impl Ranks<'_> {
    /// How many values are less than `value`.
    pub(super) fn below(&self, value: f64) -> u64 {
        self.up_to_key(key(value) - 1)
    }

    /// How many values are at most `value`.
    pub(super) fn up_to(&self, value: f64) -> u64 {
        self.up_to_key(key(value))
    }

    /// The least value that has more than `rank` values up to it.
    pub(super) fn value_at(&self, rank: u64) -> f64 {
        let is_short = |key: &i64| self.up_to_key(*key) <= rank;
        let ends = [key(self.sketch.min), key(self.sketch.max)];
        let runs = self.sketch.runs().map(|(run, _)| run).chain([&ends[..]]);
        let candidates = runs.filter_map(|run| run.get(run.partition_point(is_short)));
        value(*candidates.min().unwrap_or(&ends[1]))
    }

    fn up_to_key(&self, key: i64) -> u64 {
        let Sketch { count, min, max, .. } = *self.sketch;
        if key < self::key(min) {
            return 0;
        }
        if key >= self::key(max) {
            return count;
        }
        let runs = self.sketch.runs();
        let weight: u64 =
            runs.map(|(run, weight)| run.partition_point(|&it| it <= key) as u64 * weight).sum();
        let estimate = u128::from(weight) * u128::from(count) / u128::from(self.weight);
        // The minimum and the maximum count, even if the sample has lost them.
        (estimate as u64).clamp(1, count - 1)
    }
}
