//! Counts of what a writer has done.

/// A writer's counts at one moment, sub-runs included.
///
/// Every accepted event is written, discarded or still in the buffer. Each scalar is one event.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let writer = tensorlog::SummaryWriter::new(&dir)?;
/// writer.add_metrics([("loss", 0.3), ("accuracy", 0.9)], 1)?;
/// writer.flush()?;
///
/// let stats = writer.stats();
/// assert_eq!((stats.accepted(), stats.written(), stats.discarded()), (2, 2, 0));
/// assert_eq!(stats.buffered_bytes(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub(super) accepted: u64,
    pub(super) written: u64,
    pub(super) discarded: u64,
    pub(super) buffered_bytes: usize,
}

impl Stats {
    /// Events for which `add_*` returned `Ok`.
    pub fn accepted(&self) -> u64 {
        self.accepted
    }

    /// Events that are whole in a file. It also counts those that a purge or a newer embedding made
    /// needless before they were written.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// Events that will never be written: those dropped by [`Stall::Discard`](crate::Stall), and
    /// those that storage was still refusing when the writer closed.
    pub fn discarded(&self) -> u64 {
        self.discarded
    }

    /// The memory held by events that are waiting to be written.
    pub fn buffered_bytes(&self) -> usize {
        self.buffered_bytes
    }
}
