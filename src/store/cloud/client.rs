//! A blocking client for one bucket, which rides out brief faults and rate limits.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{
    ListResult, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload, PutResult,
    RetryConfig, UpdateVersion,
};
use tokio::runtime::{self, Runtime};

use super::failure::Failure;
use super::transport::Traffic;
use super::{gcs, s3};
use crate::Error;
use crate::error::ensure;

/// Enough to ride out a brief fault. The flusher does the patient retrying, and reports it.
const MAX_RETRIES: u32 = 3;
const MAX_RETRY_TIME: Duration = Duration::from_secs(5);
/// A rate limit is waited out for this long, and for longer while other requests get through.
const RATE_LIMIT_TIME: Duration = Duration::from_secs(10);
const MAX_RATE_LIMIT_TIME: Duration = Duration::from_secs(120);

pub(super) trait Objects: ObjectStore + PaginatedListStore {}
impl<T: ObjectStore + PaginatedListStore> Objects for T {}

/// Makes `object_store`'s client, for the region that the server has named if there is one.
pub(super) type Connect =
    Box<dyn Fn(Option<&str>) -> Result<Arc<dyn Objects>, Failure> + Send + Sync>;

/// `object_store` must not retry by itself, as that would hide an upload that may still arrive.
pub(super) fn single_attempt() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

pub(super) struct Client {
    connect: Connect,
    objects: Mutex<Arc<dyn Objects>>,
    traffic: Arc<Traffic>,
    successes: AtomicU64,
    is_google: bool,
    worker: Worker,
}

impl Client {
    pub(super) fn new(scheme: &str, url: &Path) -> crate::Result<Self> {
        let bucket = url.iter().nth(1).unwrap_or_default().to_string_lossy().into_owned();
        // Checked before the URL is quoted in any message.
        ensure!(
            !bucket.is_empty()
                && bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
                && !url.to_string_lossy().contains('?'),
            "the log directory is not a URL of the form {scheme}://bucket/path; \
             credentials and options belong in the environment"
        );
        Self::set_up(scheme, bucket).map_err(|error| Error::io("set up the client", url, error))
    }

    fn set_up(scheme: &str, bucket: String) -> io::Result<Self> {
        let (worker, traffic) = (Worker::start()?, Arc::<Traffic>::default());
        let is_google = scheme == "gs";
        let connect = if is_google {
            gcs::configure(bucket, traffic.clone())
        } else {
            worker.run(s3::configure(bucket, traffic.clone()))?
        };
        let objects = Mutex::new(connect(None)?);
        Ok(Self { connect, objects, traffic, successes: AtomicU64::new(0), is_google, worker })
    }

    /// A count that rises while any request makes progress.
    pub(super) fn progress(&self) -> u64 {
        self.traffic.progress.load(Relaxed) + self.successes.load(Relaxed)
    }

    /// The mode that replaces only this version of an object, if the server has named the version.
    pub(super) fn replacing(&self, object: UpdateVersion) -> PutMode {
        let name = if self.is_google { &object.version } else { &object.e_tag };
        if name.is_some() { PutMode::Update(object) } else { PutMode::Overwrite }
    }

    pub(super) fn list(&self, dir: &Key) -> Result<ListResult, Failure> {
        self.request(
            dir,
            |objects, dir| async move { objects.list_with_delimiter(Some(&dir)).await },
        )
    }

    /// Looks an object up in a listing, which needs no permission to read it.
    pub(super) fn find(&self, key: &Key) -> Result<Option<ObjectMeta>, Failure> {
        let page = self.request(key, |objects, key| async move {
            let options = PaginatedListOptions { max_keys: Some(1), ..Default::default() };
            objects.list_paginated(Some(key.as_ref()), options).await
        })?;
        Ok(page.result.objects.into_iter().find(|object| object.location == *key))
    }

    pub(super) fn head(&self, key: &Key) -> Result<ObjectMeta, Failure> {
        self.request(key, |objects, key| async move { objects.head(&key).await })
    }

    pub(super) fn get(&self, key: &Key, range: Range<u64>) -> Result<Vec<u8>, Failure> {
        self.request(key, |objects, key| {
            let range = range.clone();
            async move { objects.get_range(&key, range).await.map(Vec::from) }
        })
    }

    /// Sets `may_arrive` if any attempt failed in such a way that it may be stored all the same.
    pub(super) fn put(
        &self,
        key: &Key,
        payload: &PutPayload,
        mode: &PutMode,
        may_arrive: &mut bool,
    ) -> Result<PutResult, Failure> {
        self.with_retries(|| {
            let (objects, key) = (self.objects().clone(), key.clone());
            let (payload, options) = (payload.clone(), mode.clone().into());
            let put = async move { Ok(objects.put_opts(&key, payload, options).await?) };
            self.worker.run(put).inspect_err(|failure| *may_arrive |= failure.may_arrive())
        })
    }

    fn objects(&self) -> MutexGuard<'_, Arc<dyn Objects>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn request<T: Send + 'static, F>(
        &self,
        key: &Key,
        start: impl Fn(Arc<dyn Objects>, Key) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.with_retries(|| {
            let request = start(self.objects().clone(), key.clone());
            self.worker.run(async { Ok(request.await?) })
        })
    }

    fn with_retries<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let started = Instant::now();
        let mut last_success = (started, self.successes.load(Relaxed));
        let (mut retries, mut has_moved_region, mut has_renewed) = (0, false, false);
        loop {
            let failure = match attempt() {
                Ok(answer) => {
                    self.successes.fetch_add(1, Relaxed);
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if let Some(region) = failure.right_region().filter(|_| !has_moved_region) {
                *self.objects() = (self.connect)(Some(region))?;
                has_moved_region = true;
                continue;
            }
            // The rejection has made the credentials due for renewal.
            if failure.rejects_credentials() && !has_renewed {
                has_renewed = true;
                continue;
            }
            let successes = self.successes.load(Relaxed);
            if successes != last_success.1 {
                last_success = (Instant::now(), successes);
            }
            let is_worth_retrying = if failure.is_rate_limit() {
                last_success.0.elapsed() < RATE_LIMIT_TIME
                    && started.elapsed() < MAX_RATE_LIMIT_TIME
            } else {
                failure.is_temporary()
                    && retries < MAX_RETRIES
                    && started.elapsed() < MAX_RETRY_TIME
            };
            if !is_worth_retrying {
                return Err(failure);
            }
            thread::sleep(back_off(retries));
            retries += 1;
        }
    }
}

/// From 0.1 s up to 1.6 s, plus up to half as much, so that requests do not all return together.
fn back_off(retries: u32) -> Duration {
    let milliseconds = 100 << retries.min(4);
    Duration::from_millis(milliseconds + RandomState::new().hash_one(()) % (milliseconds / 2))
}

/// The thread that makes the requests. Callers cannot, since they may be inside another runtime.
struct Worker {
    /// `None` only during drop.
    runtime: Option<Runtime>,
    process: u32,
}

impl Worker {
    fn start() -> io::Result<Self> {
        let mut builder = runtime::Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("tensorlog-bucket").enable_all();
        Ok(Self { runtime: Some(builder.build()?), process: process::id() })
    }

    fn run<T: Send + 'static>(
        &self,
        task: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let Some(runtime) = self.runtime.as_ref().filter(|_| self.process == process::id()) else {
            return Err(Failure::Other(
                "the bucket was opened before a fork; open it again".into(),
            ));
        };
        let (reply, answer) = mpsc::channel();
        runtime.spawn(async move { reply.send(task.await).ok() });
        // `object_store` panics on a key or an endpoint that cannot go in a header.
        answer.recv().unwrap_or_else(|_| {
            Err(Failure::Other(
                "the request could not be made; check the keys and the endpoint".into(),
            ))
        })
    }
}

impl Drop for Worker {
    /// A plain drop blocks, which panics inside another runtime. A forked child has no thread to stop.
    fn drop(&mut self) {
        match self.runtime.take() {
            Some(runtime) if self.process == process::id() => runtime.shutdown_background(),
            runtime => std::mem::forget(runtime),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_with_credentials_is_refused_without_being_quoted() {
        for url in [
            "s3://key:secret@bucket/run",
            "s3://key:sec/ret@bucket",
            "s3://b/run?token=secret",
            "s3://",
        ] {
            let message = Client::new("s3", Path::new(url)).err().unwrap().to_string();
            assert!(message.contains("s3://bucket/path") && !message.contains("sec"), "{message}");
        }
    }
}
