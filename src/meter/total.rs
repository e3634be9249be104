//! How each of the meter's methods combines numbers.

use std::fmt;

use super::sum::Sum;

/// The method of the meter that a tag is used with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Mean,
    WeightedMean,
    Sum,
    Min,
    Max,
    Last,
    Window(usize),
    Rate,
    Time,
    Histogram,
}

/// One or more numbers, combined.
#[derive(Clone, Copy)]
pub(super) enum Total {
    Mean { weighted: Sum, weight: Sum },
    Sum(Sum),
    Rate(Sum),
    Min(f64),
    Max(f64),
    Last(f64),
}

impl Total {
    /// The total of no numbers.
    pub(super) fn empty(method: Method) -> Self {
        let zero = Sum::default();
        match method {
            Method::Mean | Method::WeightedMean => Self::Mean { weighted: zero, weight: zero },
            Method::Sum | Method::Time => Self::Sum(zero),
            Method::Rate => Self::Rate(zero),
            Method::Min => Self::Min(f64::INFINITY),
            Method::Max => Self::Max(f64::NEG_INFINITY),
            Method::Last | Method::Window(_) | Method::Histogram => Self::Last(0.0),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, value: f64, value_weight: f64) {
        match self {
            Self::Mean { weighted, weight } => {
                weighted.add(value * value_weight);
                weight.add(value_weight);
            }
            Self::Sum(sum) | Self::Rate(sum) => sum.add(value),
            Self::Min(kept) | Self::Max(kept) | Self::Last(kept) if kept.is_nan() => {}
            Self::Min(least) if *least <= value => {}
            Self::Max(greatest) if *greatest >= value => {}
            Self::Min(kept) | Self::Max(kept) | Self::Last(kept) => *kept = value,
        }
    }

    /// Adds the numbers of a later total of the same method.
    pub(super) fn merge(&mut self, later: Self) {
        match (self, later) {
            (
                Self::Mean { weighted, weight },
                Self::Mean { weighted: more, weight: more_weight },
            ) => {
                weighted.merge(more);
                weight.merge(more_weight);
            }
            (Self::Sum(sum), Self::Sum(more)) | (Self::Rate(sum), Self::Rate(more)) => {
                sum.merge(more);
            }
            (total, Self::Min(value) | Self::Max(value) | Self::Last(value)) => {
                total.add(value, 1.0)
            }
            _ => debug_assert!(false, "a tag's method never changes"),
        }
    }

    /// The number to log, or `None` for a mean with no weight.
    pub(super) fn value(self, seconds: f64) -> Option<f64> {
        match self {
            Self::Mean { weighted, weight } => {
                let (weighted, weight) = (weighted.value(), weight.value());
                (weight != 0.0 || weighted.is_nan()).then_some(weighted / weight)
            }
            Self::Sum(sum) => Some(sum.value()),
            Self::Rate(sum) => Some(sum.value() / seconds),
            Self::Min(value) | Self::Max(value) | Self::Last(value) => Some(value),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Mean => "`mean`",
            Self::WeightedMean => "`weighted_mean`",
            Self::Sum => "`sum`",
            Self::Min => "`min`",
            Self::Max => "`max`",
            Self::Last => "`last`",
            Self::Window(len) => return write!(f, "a `window` of {len}"),
            Self::Rate => "`rate`",
            Self::Time => "`time`",
            Self::Histogram => "`histogram`",
        })
    }
}
