//! Times a piece of work for a meter.

use std::time::Instant;

use super::Meter;

/// When it is dropped, it adds the seconds since it started to a tag. See [`Meter::time`].
#[derive(Debug)]
#[must_use = "a timer stops when it is dropped; keep it with `let _timer = ...`"]
pub struct Timer {
    meter: Meter,
    /// The tag's place in the table, or `None` if the tag was refused.
    place: Option<usize>,
    started: Instant,
}

impl Timer {
    pub(super) fn start(meter: Meter, place: Option<usize>) -> Self {
        Self { meter, place, started: Instant::now() }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        if let (Some(place), Some(mut table)) = (self.place, self.meter.table()) {
            table.add(place, seconds, 1.0);
        }
    }
}
