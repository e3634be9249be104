//! How long an object keeps growing, and the memory that this takes.
//!
//! An object cannot be appended to, but TensorBoard follows one that is replaced by its old bytes
//! and more. Doing only that would upload quadratically many bytes, and one object for each upload
//! would swamp TensorBoard. So an object grows for a while, and then the next begins.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use object_store::PutPayload;

/// How often a byte may be uploaded.
const MAX_UPLOADS: u32 = 20;
const MAX_OBJECT_BYTES: usize = 16 << 20;
/// An object below both of these may be uploaded more often: it costs little more than the
/// request does, and frequent flushes then still make at most 480 objects a day.
const SMALL_BYTES: usize = 64 << 10;
const YOUNG: Duration = Duration::from_secs(180);
/// After an upload this long, the link is too slow to spend on sending the same bytes again.
const SLOW_UPLOAD: Duration = Duration::from_secs(2);
/// What all the growing objects of one writer may hold together.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// Copies of the objects that are still growing. When they take too much, the largest is dropped.
#[derive(Default)]
pub(super) struct Copies {
    /// Those that are between uploads, by length and then by object.
    idle: Mutex<BTreeMap<(usize, u64), Kept>>,
    /// The length of all of them, including those that an upload is using.
    bytes: Arc<AtomicUsize>,
    objects: AtomicU64,
}

impl Copies {
    fn idle(&self) -> MutexGuard<'_, BTreeMap<(usize, u64), Kept>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, payload: PutPayload) -> Kept {
        self.bytes.fetch_add(payload.content_length(), Relaxed);
        Kept { payload, total: self.bytes.clone() }
    }
}

/// The bytes that an object holds. They count towards the total until this is dropped.
pub(super) struct Kept {
    payload: PutPayload,
    total: Arc<AtomicUsize>,
}

impl Kept {
    pub(super) fn followed_by(&self, more: PutPayload) -> PutPayload {
        self.payload.iter().cloned().chain(more).collect()
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        self.total.fetch_sub(self.payload.content_length(), Relaxed);
    }
}

/// One object's progress towards its end.
pub(super) struct Growth {
    copies: Arc<Copies>,
    id: u64,
    len: usize,
    uploads: u32,
    created: Instant,
}

impl Growth {
    pub(super) fn new(copies: Arc<Copies>, now: Instant) -> Self {
        Self { id: copies.objects.fetch_add(1, Relaxed), copies, len: 0, uploads: 0, created: now }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn has_ended(&self) -> bool {
        self.len > 0 && !self.copies.idle().contains_key(&(self.len, self.id))
    }

    /// The bytes so far, for the next upload, or `None` if the object has ended.
    ///
    /// The object ends unless this is followed by `put_back` or `uploaded`.
    pub(super) fn take(&mut self) -> Option<Kept> {
        match self.len {
            0 => Some(self.copies.count(PutPayload::new())),
            len => self.copies.idle().remove(&(len, self.id)),
        }
    }

    pub(super) fn put_back(&mut self, copy: Kept) {
        let mut idle = self.copies.idle();
        idle.insert((self.len, self.id), copy);
        while self.copies.bytes.load(Relaxed) > MAX_KEPT_BYTES && idle.pop_last().is_some() {}
    }

    /// Takes note that the object now holds `payload`, after an upload that `took` so long.
    pub(super) fn uploaded(&mut self, payload: PutPayload, took: Duration, now: Instant) {
        self.end();
        self.len = payload.content_length();
        self.uploads += 1;
        let is_small = self.len < SMALL_BYTES;
        let is_young = now.duration_since(self.created) < YOUNG;
        if self.len < MAX_OBJECT_BYTES
            && (self.uploads < MAX_UPLOADS || (is_small && is_young))
            && (took < SLOW_UPLOAD || is_small)
        {
            self.put_back(self.copies.count(payload));
        }
    }

    pub(super) fn end(&mut self) {
        self.copies.idle().remove(&(self.len, self.id));
    }
}

impl Drop for Growth {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Day {
        uploads: usize,
        objects: usize,
        logged: usize,
        sent: usize,
        most_kept: usize,
    }

    /// A day of steady logging on a fast link. Every upload shares one block of memory.
    fn day(runs: usize, bytes_per_second: usize, seconds_apart: usize) -> Day {
        let (copies, start) = (Arc::<Copies>::default(), Instant::now());
        let more = PutPayload::from(vec![0; bytes_per_second * seconds_apart]);
        let mut day = Day { uploads: 0, objects: 0, logged: 0, sent: 0, most_kept: 0 };
        let mut objects: Vec<Option<Growth>> = (0..runs).map(|_| None).collect();
        for second in (0..86_400).step_by(seconds_apart) {
            let now = start + Duration::from_secs(second);
            for object in &mut objects {
                object.take_if(|object| object.has_ended());
                day.objects += usize::from(object.is_none());
                let object = object.get_or_insert_with(|| Growth::new(copies.clone(), now));
                let payload = object.take().unwrap().followed_by(more.clone());
                day.uploads += 1;
                day.logged += more.content_length();
                day.sent += payload.content_length();
                object.uploaded(payload, Duration::ZERO, now);
                day.most_kept = day.most_kept.max(copies.bytes.load(Relaxed));
            }
        }
        drop(objects);
        assert_eq!(copies.bytes.load(Relaxed), 0);
        day
    }

    fn with_commas(number: usize) -> String {
        match number {
            ..1000 => number.to_string(),
            _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
        }
    }

    #[test]
    fn the_manual_gives_the_figures_of_a_simulated_day() {
        let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/clusters.md");
        let manual = std::fs::read_to_string(manual).unwrap();
        let rows = [(1, 1), (1, 40), (100, 1), (100, 40)].map(|(runs, kb_per_second)| {
            let day = day(runs, kb_per_second * 1000, 10);
            assert!(day.most_kept <= MAX_KEPT_BYTES);
            format!(
                "| {runs} | {kb_per_second} kB/s | {} | {} | {:.2} GB | {:.2} GB | {:.1} MB |\n",
                with_commas(day.uploads),
                with_commas(day.objects),
                day.logged as f64 / 1e9,
                day.sent as f64 / 1e9,
                day.most_kept as f64 / 1e6,
            )
        });
        assert!(manual.contains(&rows.concat()), "expected these rows:\n{}", rows.concat());
    }

    #[test]
    fn a_day_of_small_flushes_every_second_makes_under_500_objects() {
        let day = day(1, 200, 1);
        assert!(day.objects < 500 && day.sent / day.uploads < SMALL_BYTES);
    }

    #[test]
    fn a_large_object_ends_after_a_slow_upload() {
        let (copies, now) = (Arc::<Copies>::default(), Instant::now());
        for (len, took, ends) in [(100, 9, false), (100_000, 1, false), (100_000, 9, true)] {
            let mut object = Growth::new(copies.clone(), now);
            object.uploaded(vec![0; len].into(), Duration::from_secs(took), now);
            assert_eq!(object.has_ended(), ends, "{len} bytes in {took} s");
        }
    }
}
