//! A sum that does not drift.

/// A running sum, and what rounding has taken from it (Neumaier's form of Kahan summation).
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    rounded: f64,
    lost: f64,
}

impl Sum {
    #[inline]
    pub(super) fn add(&mut self, value: f64) {
        let rounded = self.rounded + value;
        // Knuth's two-sum gives the exact error of that addition, with no branch.
        let value_kept = rounded - self.rounded;
        self.lost += (self.rounded - (rounded - value_kept)) + (value - value_kept);
        self.rounded = rounded;
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        self.lost += other.lost;
    }

    pub(super) fn value(self) -> f64 {
        // After an infinity, `lost` is NaN.
        if self.lost.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}
