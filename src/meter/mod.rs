//! Totals that any thread adds to, and that are logged together at one step.

mod buckets;
mod dump;
mod refusal;
mod row;
mod runs;
mod sketch;
mod sum;
mod table;
#[cfg(test)]
mod tests;
mod timer;
mod total;
mod window;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

pub use row::Row;
pub use timer::Timer;

use crate::number::to_f64;
use crate::{Error, ErrorKind, Number, Result, Step, SummaryWriter, Tag};
use refusal::Refusal;
use table::Table;
use total::Method;

/// Gathers values between reports, and logs one point for each tag at each [`dump`](Self::dump).
///
/// It comes from [`SummaryWriter::meter`]. Clones share their totals, so it is the way for many
/// threads to share a tag: they all record, and one of them dumps. A value that is recorded during
/// a dump is counted once, in that dump or the next.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let writer = tensorlog::SummaryWriter::new(&dir)?;
/// let meter = writer.meter();
/// std::thread::scope(|scope| {
///     for episode_return in [10, 20, 60] {
///         let meter = meter.clone();
///         scope.spawn(move || {
///             meter.mean("return", episode_return);
///             meter.sum("episodes", 1);
///         });
///     }
/// });
/// let row = meter.dump(1)?;
/// assert_eq!(row.get("return"), Some(30.0));
/// assert_eq!(row.to_string(), "episodes   3\nreturn    30");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Totals are kept as `f64`, with the rounding error of each addition carried along, so they stay
/// accurate over billions of values. A NaN makes its tag's result NaN, so that a divergence shows.
/// Recording a number allocates nothing, except for the first value of a tag.
///
/// # Errors
///
/// Recording returns nothing. A value that cannot be recorded is left out, and
/// [`on_error`](crate::Builder::on_error) is told once for the tag, for up to 1,000 tags. That
/// happens if:
///
/// - the tag is not a valid [`Tag`], or was first used with another method or window length;
/// - a weight is negative, or a window's length is not from 1 to 1,000,000;
/// - the meter already has 100,000 other tags.
#[derive(Clone)]
pub struct Meter(Arc<Shared>);

struct Shared {
    writer: SummaryWriter,
    /// Never held while the writer is called, so a slow dump does not hold up recording.
    table: Mutex<Table>,
    /// Of the process that made the meter.
    process_id: u32,
}

impl Meter {
    pub(crate) fn new(writer: SummaryWriter) -> Self {
        Self(Arc::new(Shared {
            writer,
            table: Mutex::new(Table::new()),
            process_id: std::process::id(),
        }))
    }

    /// Logs the mean of the values since the last dump.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.mean("loss", 0.5);
    /// meter.mean("loss", 0.25);
    /// assert_eq!(meter.dump(1)?.get("loss"), Some(0.375));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn mean<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Mean, to_f64(value), 1.0);
    }

    /// Logs a mean in which each value counts `weight` times, as for batches of different sizes.
    ///
    /// If every weight since the last dump is zero, the tag is left out. A NaN or an infinity makes
    /// the result NaN even if its weight is zero.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.weighted_mean("accuracy", 1.0, 96);
    /// meter.weighted_mean("accuracy", 0.0, 32);
    /// assert_eq!(meter.dump(1)?.get("accuracy"), Some(0.75));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn weighted_mean<'a>(
        &self,
        tag: impl Into<Tag<'a>>,
        value: impl Number,
        weight: impl Number,
    ) {
        let (tag, weight) = (tag.into(), to_f64(weight));
        if weight < 0.0 {
            let Some(table) = self.table() else { return };
            return self.refuse(table, &tag, Refusal::NegativeWeight(weight));
        }
        self.record(&tag, Method::WeightedMean, to_f64(value), weight);
    }

    /// Logs the sum of the values since the last dump.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.sum("episodes", 1);
    /// meter.sum("episodes", 1);
    /// assert_eq!(meter.dump(1)?.get("episodes"), Some(2.0));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn sum<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Sum, to_f64(value), 1.0);
    }

    /// Logs the least of the values since the last dump.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.min("margin", 0.5);
    /// meter.min("margin", 2.0);
    /// assert_eq!(meter.dump(1)?.get("margin"), Some(0.5));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn min<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Min, to_f64(value), 1.0);
    }

    /// Logs the greatest of the values since the last dump.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.max("grad_norm", 7.0);
    /// meter.max("grad_norm", 2.0);
    /// assert_eq!(meter.dump(1)?.get("grad_norm"), Some(7.0));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn max<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Max, to_f64(value), 1.0);
    }

    /// Logs the latest value, or NaN if any value since the last dump was NaN.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.last("lr", 0.1);
    /// meter.last("lr", 0.01);
    /// assert_eq!(meter.dump(1)?.get("lr"), Some(0.01));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn last<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Last, to_f64(value), 1.0);
    }

    /// Logs the mean of the last `len` values, including those from before the last dump.
    ///
    /// A value that has left the window has no effect on the result, however large it was. A NaN
    /// is the exception: the next dump logs NaN even if the NaN has left the window by then.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.window("return", 10, 2);
    /// meter.window("return", 20, 2);
    /// assert_eq!(meter.dump(1)?.get("return"), Some(15.0));
    /// meter.window("return", 60, 2);
    /// assert_eq!(meter.dump(2)?.get("return"), Some(40.0));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn window<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number, len: usize) {
        self.record(&tag.into(), Method::Window(len), to_f64(value), 1.0);
    }

    /// Logs the sum of the values, divided by the seconds since the last dump.
    ///
    /// The first dump counts the seconds since the meter was made.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.rate("tokens_per_second", 4096);
    /// assert!(meter.dump(1)?.get("tokens_per_second") > Some(0.0));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    #[inline]
    pub fn rate<'a>(&self, tag: impl Into<Tag<'a>>, value: impl Number) {
        self.record(&tag.into(), Method::Rate, to_f64(value), 1.0);
    }

    /// Starts a timer, which adds its seconds to the tag when it is dropped.
    ///
    /// A dump logs the total of the timers that have ended since the last one, on all threads.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// let timer = meter.time("time/rollout");
    /// std::thread::sleep(std::time::Duration::from_millis(10));
    /// drop(timer);
    /// assert!(meter.dump(1)?.get("time/rollout") >= Some(0.01));
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    pub fn time<'a>(&self, tag: impl Into<Tag<'a>>) -> Timer {
        let place = self.find(&tag.into(), Method::Time).map(|(_, place)| place);
        Timer::start(self.clone(), place)
    }

    /// Logs one histogram of all the values since the last dump, over any number of calls.
    ///
    /// A tag holds at most 128 KiB. The count, minimum and maximum are exact. The rest comes from
    /// a random sample, which puts each quantile that TensorBoard draws within 0.5% in rank of the
    /// true one. NaNs and infinities are left out, and their number is logged as the scalar
    /// `non_finite/<tag>`, with a warning as for [`watch`](SummaryWriter::watch).
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let meter = writer.meter();
    /// meter.histogram("advantages", &[0.3, -1.2]);
    /// meter.histogram("advantages", &[0.8, f32::NAN]);
    /// assert_eq!(meter.dump(1)?.get("non_finite/advantages"), Some(1.0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn histogram<'a>(&self, tag: impl Into<Tag<'a>>, values: &[impl Number]) {
        let Some((table, place)) = self.find(&tag.into(), Method::Histogram) else { return };
        let Some(sketch) = table.sketch(place) else { return };
        // Counting takes a while, and other tags need not wait for it.
        drop(table);
        let Some(mut sketch) = self.lock_for_recording(&sketch) else { return };
        sketch.extend(values.iter().map(to_f64));
        drop(sketch);
        if let Some(mut table) = self.table() {
            table.mark_changed(place);
        }
    }

    /// Logs every total at one step, starts them afresh, and returns them.
    ///
    /// A tag with nothing recorded since the last dump is left out. Dump from one thread, so that
    /// steps rise. Values that are recorded after the final dump are never logged.
    ///
    /// # Errors
    ///
    /// As for the writer's [`add_*` methods](SummaryWriter#errors). Whatever was not logged is kept
    /// for the next dump.
    ///
    /// ```
    /// # let meter = tensorlog::SummaryWriter::disabled().meter();
    /// meter.mean("loss", 0.5);
    /// println!("{}", meter.dump(1)?);
    /// assert!(meter.dump(2)?.is_empty());
    /// # Ok::<(), tensorlog::Error>(())
    /// ```
    pub fn dump(&self, step: impl Into<Step>) -> Result<Row> {
        if self.is_inherited() {
            let message = "the meter was inherited through fork; make a new one in this process";
            return Err(Error::new(ErrorKind::Forked, message));
        }
        let dump = lock(&self.0.table).take();
        let row = dump.log(&self.0.writer, step.into());
        if row.is_err() {
            lock(&self.0.table).put_back(dump);
        }
        row
    }

    fn record(&self, tag: &Tag<'_>, method: Method, value: f64, weight: f64) {
        if let Some((mut table, place)) = self.find(tag, method) {
            table.add(place, value, weight);
        }
    }

    /// The locked table and the tag's place in it, unless the tag is refused.
    #[inline]
    fn find(&self, tag: &Tag<'_>, method: Method) -> Option<(MutexGuard<'_, Table>, usize)> {
        let mut table = self.table()?;
        match table.place_of(tag, method) {
            Ok(place) => Some((table, place)),
            Err(refusal) => {
                self.refuse(table, tag, refusal);
                None
            }
        }
    }

    #[cold]
    fn refuse(&self, mut table: MutexGuard<'_, Table>, tag: &Tag<'_>, refusal: Refusal) {
        let report = table.reported.first_report(tag, refusal);
        // The callback may use the meter.
        drop(table);
        if let Some(error) = report {
            self.0.writer.report(error);
        }
    }

    #[inline]
    fn table(&self) -> Option<MutexGuard<'_, Table>> {
        self.lock_for_recording(&self.0.table)
    }

    /// Gives up in a forked child, where a thread that no longer exists may hold the lock.
    #[inline]
    fn lock_for_recording<'a, T>(&self, mutex: &'a Mutex<T>) -> Option<MutexGuard<'a, T>> {
        match mutex.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => (!self.is_inherited()).then(|| lock(mutex)),
        }
    }

    fn is_inherited(&self) -> bool {
        self.0.process_id != std::process::id()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meter").field("log_dir", &self.0.writer.log_dir()).finish()
    }
}
