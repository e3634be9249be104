//! Whether something that is written to storage works, and when to try it again if it does not.

use std::time::{Duration, Instant};

use crate::{Error, Result};

const FIRST_DELAY: Duration = Duration::from_millis(20);

/// Each run's event file has one, and so does each embedding.
#[derive(Default)]
pub(crate) enum Health {
    #[default]
    Working,
    Failing {
        error: Error,
        since: Instant,
        retry_at: Instant,
    },
}

impl Health {
    /// Takes note of an attempt. Returns a report if it is the first of a series of failures.
    ///
    /// The delay before the next attempt is as long as the failure has lasted, up to `max_delay`.
    pub(crate) fn update(&mut self, result: Result<()>, max_delay: Duration) -> Option<Error> {
        let was_working = self.error().is_none();
        let (now, lasted) = (Instant::now(), self.failing_for());
        *self = match result {
            Ok(()) => Self::Working,
            Err(error) => {
                let retry_at = now + lasted.clamp(FIRST_DELAY, max_delay);
                Self::Failing { error, since: now.checked_sub(lasted).unwrap_or(now), retry_at }
            }
        };
        let first_error = self.error().filter(|_| was_working)?;
        Some(first_error.clone().and("keeping the events and retrying"))
    }

    #[inline]
    pub(crate) fn error(&self) -> Option<&Error> {
        match self {
            Self::Working => None,
            Self::Failing { error, .. } => Some(error),
        }
    }

    pub(crate) fn retry_at(&self) -> Option<Instant> {
        match self {
            Self::Working => None,
            Self::Failing { retry_at, .. } => Some(*retry_at),
        }
    }

    /// Whether an attempt may be made without being asked for.
    pub(crate) fn is_due(&self, now: Instant) -> bool {
        self.retry_at().is_none_or(|retry_at| retry_at <= now)
    }

    pub(crate) fn failing_for(&self) -> Duration {
        match self {
            Self::Working => Duration::ZERO,
            Self::Failing { since, .. } => since.elapsed(),
        }
    }
}
