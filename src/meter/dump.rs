//! Logs what a meter has gathered.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::sketch::Sketch;
use super::total::Total;
use super::{Row, buckets, lock};
use crate::tensorboard::NON_FINITE_PREFIX;
use crate::{Result, Step, SummaryWriter, Tag};

/// What was taken from a meter's table for one dump.
pub(super) struct Dump {
    /// Each with its place in the table, in the order in which they were first recorded to.
    pub(super) items: Vec<(usize, Name, Item)>,
    /// The time since the dump before.
    pub(super) elapsed: Duration,
}

#[derive(Clone)]
pub(super) struct Name {
    pub(super) tag: Arc<str>,
    pub(super) description: Arc<str>,
}

pub(super) enum Item {
    Total(Total),
    WindowMean(f64),
    /// The meter's own sketch, which threads may still add to. It is emptied when it is logged.
    Sketch(Arc<Mutex<Sketch>>),
}

impl Dump {
    /// After an error none of the row has been logged, and each sketch has what was not logged.
    pub(super) fn log(&self, writer: &SummaryWriter, step: Step) -> Result<Row> {
        // Two dumps can fall within one tick of a coarse clock.
        let seconds = self.elapsed.max(Duration::from_nanos(1)).as_secs_f64();
        let mut scalars: Vec<(Name, f64)> = Vec::with_capacity(self.items.len());
        let mut histograms = Vec::new();
        let logged = self.items.iter().try_for_each(|(_, name, item)| {
            match item {
                Item::Total(total) => {
                    scalars.extend(total.value(seconds).map(|value| (name.clone(), value)));
                }
                Item::WindowMean(mean) => scalars.push((name.clone(), *mean)),
                Item::Sketch(shared) => {
                    let Counts { non_finite, len } = log_histogram(writer, name, shared, step)?;
                    if non_finite > 0 {
                        scalars.push((name.non_finite(), non_finite as f64));
                    }
                    if len > 0 {
                        histograms.push((name, shared, non_finite, len));
                    }
                }
            }
            Ok(())
        });
        let tagged = scalars.iter().map(|(name, value)| (name.tag(), *value));
        logged.and_then(|()| writer.add_checked_scalars(tagged, step)).inspect_err(|_| {
            for (_, shared, non_finite, _) in &histograms {
                lock(shared).non_finite += non_finite;
            }
        })?;
        for (name, _, non_finite, len) in histograms {
            writer.note_non_finite(&name.tag(), non_finite, len, step);
        }
        Ok(Row::new(scalars.into_iter().map(|(name, value)| (name.tag, value))))
    }
}

/// How many values a histogram was given, and how many of them were not finite.
struct Counts {
    non_finite: u64,
    len: u64,
}

/// Empties the sketch if it is logged.
fn log_histogram(
    writer: &SummaryWriter,
    name: &Name,
    shared: &Mutex<Sketch>,
    step: Step,
) -> Result<Counts> {
    let mut sketch = std::mem::take(&mut *lock(shared));
    let counts = Counts { non_finite: sketch.non_finite, len: sketch.count + sketch.non_finite };
    // TensorBoard would draw a histogram of no values as zeros.
    if sketch.count > 0 && writer.is_enabled() {
        let logged =
            writer.add_counted_histogram(&name.tag(), buckets::histogram(&mut sketch), step);
        logged.inspect_err(|_| lock(shared).merge(sketch))?;
    }
    Ok(counts)
}

impl Name {
    fn tag(&self) -> Tag<'_> {
        Tag::new(&*self.tag).description(&self.description)
    }

    fn non_finite(&self) -> Self {
        Self { tag: format!("{NON_FINITE_PREFIX}{}", self.tag).into(), description: Arc::default() }
    }
}
