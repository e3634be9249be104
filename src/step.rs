//! Where a value sits on the x axis.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Error, Result};

/// A position in a run: any integer, and optionally the time to record with it.
///
/// Every integer type converts into a `Step`, so most calls never name it. A bare literal is an
/// `i32`: start a count of tokens from `0u64`. A step must fit an `i64`. One that does not is an
/// error, and never wraps round.
///
/// ```
/// use std::time::{Duration, SystemTime};
/// use tensorlog::{Step, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// let mut tokens = 0u64;
/// tokens += 5_000_000_000;
/// writer.add_scalar("loss", 2.5, tokens)?;
///
/// let a_minute_ago = SystemTime::now() - Duration::from_secs(60);
/// writer.add_scalar("imported", 0.1, Step::new(7).wall_time(a_minute_ago))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Wider than a step, so that a value out of range can be refused and given in the error.
    index: i128,
    wall_time: Option<f64>,
}

impl Step {
    /// A step from any integer.
    pub fn new(step: impl Into<Self>) -> Self {
        step.into()
    }

    /// Records this time instead of the time of the call.
    #[must_use]
    pub fn wall_time(self, time: SystemTime) -> Self {
        Self { wall_time: Some(unix_seconds(time)), ..self }
    }

    #[inline]
    pub(crate) fn index(self) -> Result<i64> {
        i64::try_from(self.index).map_err(|_| out_of_range(self.index))
    }

    #[inline]
    pub(crate) fn given_time(self) -> Option<f64> {
        self.wall_time
    }
}

#[cold]
fn out_of_range(step: i128) -> Error {
    Error::invalid(format_args!("the step is {step}; expected {} to {}", i64::MIN, i64::MAX))
}

macro_rules! steps_from {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Step {
            #[inline]
            fn from(step: $integer) -> Self {
                Self { index: i128::try_from(step).unwrap_or(i128::MAX), wall_time: None }
            }
        }

        impl From<&$integer> for Step {
            #[inline]
            fn from(step: &$integer) -> Self {
                Self::from(*step)
            }
        }
    )*};
}
steps_from!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// A time as event files hold it.
pub(crate) fn unix_seconds(time: SystemTime) -> f64 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(since) => since.as_secs_f64(),
        Err(before) => -before.duration().as_secs_f64(),
    }
}
