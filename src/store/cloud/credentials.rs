//! Keeps credentials until they are about to expire, or the server rejects them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use object_store::CredentialProvider;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::failure::Failure;
use super::transport::Traffic;

const FETCH_TIMEOUT: Duration = Duration::from_secs(25);
/// A request must not outlive the credentials that signed it.
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);
/// A failure is repeated for this long, so that waiting requests do not each try again in turn.
const FAILURE_KEPT: Duration = Duration::from_secs(1);

/// Where credentials come from.
pub(super) trait Source: Send + Sync + 'static {
    type Credential: Send + Sync;

    /// Gives credentials and their expiry, if it is known, or else a message for the user.
    fn fetch(&self) -> impl Future<Output = Result<Fetched<Self::Credential>, String>> + Send;
}

pub(super) struct Fetched<T> {
    pub(super) credential: Arc<T>,
    pub(super) expiry: Option<SystemTime>,
}

pub(super) struct Renewing<S: Source> {
    source: S,
    traffic: Arc<Traffic>,
    state: Mutex<State<S::Credential>>,
}

struct State<T> {
    current: Option<Fetched<T>>,
    renew_at: Option<SystemTime>,
    /// The count of rejections when `current` was fetched.
    rejections: u64,
    failure: Option<(Instant, Failure)>,
}

impl<S: Source> Renewing<S> {
    pub(super) fn new(source: S, traffic: Arc<Traffic>) -> Self {
        let state = State { current: None, renew_at: None, rejections: 0, failure: None };
        Self { source, traffic, state: Mutex::new(state) }
    }

    async fn renew(&self, state: &mut State<S::Credential>) {
        let too_slow = || format!("no credentials came within {} s", FETCH_TIMEOUT.as_secs());
        match timeout(FETCH_TIMEOUT, self.source.fetch()).await.unwrap_or_else(|_| Err(too_slow()))
        {
            Ok(fetched) => {
                state.renew_at = fetched.expiry.map(renewal_time);
                state.rejections = self.traffic.rejections.load(Relaxed);
                (state.current, state.failure) = (Some(fetched), None);
            }
            Err(message) => {
                state.renew_at = state.current.as_ref().and_then(|it| it.expiry).map(renewal_time);
                state.failure = Some((Instant::now(), Failure::Credentials(message)));
            }
        }
    }
}

/// Credentials with little time left are renewed halfway through it.
fn renewal_time(expiry: SystemTime) -> SystemTime {
    let left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
    expiry - RENEW_BEFORE_EXPIRY.min(left / 2)
}

#[async_trait::async_trait]
impl<S: Source> CredentialProvider for Renewing<S> {
    type Credential = S::Credential;

    async fn get_credential(&self) -> object_store::Result<Arc<S::Credential>> {
        let is_past = |time: Option<SystemTime>| time.is_some_and(|it| it <= SystemTime::now());
        let state = &mut *self.state.lock().await;
        let was_rejected = state.rejections != self.traffic.rejections.load(Relaxed);
        let has_just_failed =
            state.failure.as_ref().is_some_and(|it| it.0.elapsed() < FAILURE_KEPT);
        if (state.current.is_none() || was_rejected || is_past(state.renew_at)) && !has_just_failed
        {
            self.renew(state).await;
        }
        // If renewal failed, the old credentials serve for as long as they are good.
        let usable = state.current.as_ref().filter(|current| {
            state.failure.is_none() || !(was_rejected || is_past(current.expiry))
        });
        match (usable, &state.failure) {
            (Some(current), _) => Ok(current.credential.clone()),
            (None, Some((_, failure))) => Err(failure.clone().into()),
            (None, None) => unreachable!("a renewal leaves credentials or a failure"),
        }
    }
}

impl<S: Source> fmt::Debug for Renewing<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Renewing").finish_non_exhaustive()
    }
}

/// An environment variable, unless it is unset or empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
