//! Objects as files that grow, and as streams.
//!
//! An object cannot be appended to, but TensorBoard follows one that is replaced by its old bytes
//! and more. Doing only that would upload quadratically many bytes, and one object for each upload
//! would swamp TensorBoard. So an object grows for a while, and then the next begins.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use object_store::path::Path as Key;
use object_store::{ObjectStoreExt, PutPayload};

use super::Client;
use crate::store::Sink;

/// How often a byte may be uploaded. At one upload in 10 s, that is 432 objects a day.
const MAX_UPLOADS: u32 = 20;
/// Each run keeps its growing object in memory.
const MAX_BYTES: usize = 16 << 20;
/// An object below both of these may be uploaded more often: it costs little more than the
/// request does, and frequent flushes then still make at most 480 objects a day.
const SMALL_BYTES: usize = 64 << 10;
const YOUNG: Duration = Duration::from_secs(180);

const DOWNLOAD_BYTES: u64 = 8 << 20;

pub(super) struct GrowingObject {
    client: Arc<Client>,
    key: Key,
    uploaded: PutPayload,
    uploads: u32,
    created: Instant,
}

impl GrowingObject {
    pub(super) fn new(client: Arc<Client>, key: Key) -> Self {
        Self { client, key, uploaded: PutPayload::new(), uploads: 0, created: Instant::now() }
    }
}

impl Sink for GrowingObject {
    /// A failed upload that did arrive does no harm, since the next starts with the same bytes.
    fn write(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        let bytes: Vec<u8> = parts.iter().flat_map(|part| part.iter().copied()).collect();
        let grown: PutPayload =
            self.uploaded.iter().cloned().chain([bytes.to_vec().into()]).collect();
        self.client.wait(self.client.objects.put(&self.key, grown.clone()))?;
        self.uploaded = grown;
        self.uploads += 1;
        Ok(bytes.len())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// No need to ask: if the object has been deleted, the next upload restores all of it.
    fn len(&mut self) -> io::Result<u64> {
        Ok(self.uploaded.content_length() as u64)
    }

    fn is_full(&self) -> bool {
        is_full(self.uploaded.content_length(), self.uploads, self.created.elapsed())
    }
}

fn is_full(bytes: usize, uploads: u32, age: Duration) -> bool {
    bytes >= MAX_BYTES || (uploads >= MAX_UPLOADS && (bytes >= SMALL_BYTES || age >= YOUNG))
}

pub(super) struct Download {
    client: Arc<Client>,
    key: Key,
    unfetched: Range<u64>,
    fetched: VecDeque<u8>,
}

impl Download {
    pub(super) fn new(client: Arc<Client>, key: Key, range: Range<u64>) -> Self {
        Self { client, key, unfetched: range, fetched: VecDeque::new() }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.fetched.is_empty() && !self.unfetched.is_empty() {
            let Range { start, end } = self.unfetched;
            let part = start..end.min(start + DOWNLOAD_BYTES);
            let bytes = self.client.wait(self.client.objects.get_range(&self.key, part))?;
            self.unfetched.start += bytes.len() as u64;
            self.fetched = Vec::from(bytes).into();
        }
        self.fetched.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The objects made in a day of steady logging, and how often the average byte was uploaded.
    fn day(seconds_apart: u64, bytes_each: usize) -> (usize, f64) {
        let flushes = 86_400 / seconds_apart;
        let (mut objects, mut sent, mut uploads) = (1, 0, 0);
        for _ in 0..flushes {
            uploads += 1;
            let bytes = uploads as usize * bytes_each;
            sent += bytes;
            // An object is created just before its first upload.
            if is_full(bytes, uploads, Duration::from_secs(u64::from(uploads - 1) * seconds_apart))
            {
                (objects, uploads) = (objects + 1, 0);
            }
        }
        (objects, sent as f64 / (flushes as f64 * bytes_each as f64))
    }

    #[test]
    fn a_day_on_the_timer_makes_under_500_objects_and_uploads_linearly() {
        for bytes_each in [50, 5000, 800_000] {
            let (objects, factor) = day(10, bytes_each);
            assert!(objects < 500 && factor <= 10.5, "{objects} objects, {factor} times");
        }
    }

    #[test]
    fn a_day_of_small_flushes_every_second_does_too() {
        let (objects, factor) = day(1, 200);
        assert!(
            objects < 500 && factor * 200.0 < SMALL_BYTES as f64,
            "{objects} objects, {factor} times"
        );
    }
}
