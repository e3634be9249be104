//! What the event logs of one writer have in common.

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::name::FileNames;
use super::{StallDetector, Store};
use crate::Result;

const MAX_UPLOADS_AT_ONCE: usize = 32;

pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) stall: Arc<StallDetector>,
    pub(super) names: FileNames,
    pub(super) rotate_bytes: u64,
    pub(super) rotate_interval: Duration,
    pub(super) log_count: AtomicUsize,
    /// The file system has refused to add to a file that had been closed or synced.
    pub(super) refuses_reopening: AtomicBool,
    /// The file system gives lengths that leave out recent writes.
    pub(super) has_stale_lengths: AtomicBool,
}

impl Storage {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        stall_timeout: Duration,
        filename_suffix: &str,
        rotate_bytes: u64,
        rotate_interval: Duration,
    ) -> Result<Self> {
        Ok(Self {
            stall: Arc::new(StallDetector::new(store.clone(), stall_timeout)),
            names: FileNames::new(filename_suffix, store.is_remote())?,
            store,
            rotate_bytes,
            rotate_interval,
            log_count: 0.into(),
            refuses_reopening: false.into(),
            has_stale_lengths: false.into(),
        })
    }

    /// Calls `write` for each run, of which `busy` have something to write. A disk's runs are
    /// written one by one, and a bucket's side by side.
    pub(crate) fn write_each<T: Send>(&self, runs: Vec<T>, busy: usize, write: impl Fn(T) + Sync) {
        let threads = if self.store.is_remote() { busy.min(MAX_UPLOADS_AT_ONCE) } else { 1 };
        let runs = Mutex::new(runs.into_iter());
        let next = || runs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || std::iter::from_fn(next).for_each(&write);
        thread::scope(|scope| {
            for _ in 1..threads {
                // If the system has no thread to spare, the others do its share.
                let thread = thread::Builder::new().name("tensorlog-upload".to_owned());
                thread.spawn_scoped(scope, work).ok();
            }
            work();
        });
    }
}
