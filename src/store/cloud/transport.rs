//! The HTTP layer below `object_store`.
//!
//! The stock one limits the time of a whole request, so on a slow link a large upload fails every
//! time. This one limits the time for which nothing moves.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use object_store::ClientOptions;
use object_store::client::{
    ClientConfigKey, HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest,
    HttpResponse, HttpService,
};
use reqwest::{Certificate, NoProxy, Proxy};
use tokio::time::timeout;

use super::failure::{Failure, innermost_cause};
use super::xml;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// An upload is handed to the connection in pieces of this size, and each counts as progress.
const PIECE_BYTES: usize = 16 << 10;

/// The system or a proxy can take megabytes at once and then send them slowly, which looks the same
/// as a hang. So an upload is assumed to be moving for as long as it needs at this rate, up to a limit.
const ASSUMED_BYTES_PER_SECOND: f64 = 32_000.0;
const MAX_ASSUMED_TIME: Duration = Duration::from_secs(120);

/// Counts that all the requests to one bucket share.
#[derive(Debug, Default)]
pub(super) struct Traffic {
    /// Rises while any request makes progress.
    pub(super) progress: AtomicU64,
    /// How often the server has rejected the credentials.
    pub(super) rejections: AtomicU64,
    uploading_bytes: AtomicUsize,
}

/// Counts its bytes as being uploaded until it is dropped.
struct Uploading<'a>(&'a Traffic, usize);

impl<'a> Uploading<'a> {
    fn new(traffic: &'a Traffic, bytes: usize) -> Self {
        traffic.uploading_bytes.fetch_add(bytes, Relaxed);
        Self(traffic, bytes)
    }

    /// How long the upload may need, given that it shares the link with the others.
    fn assumed_time(&self) -> Duration {
        let bytes = if self.1 == 0 { 0 } else { self.0.uploading_bytes.load(Relaxed) };
        Duration::from_secs_f64(bytes as f64 / ASSUMED_BYTES_PER_SECOND).min(MAX_ASSUMED_TIME)
    }
}

impl Drop for Uploading<'_> {
    fn drop(&mut self) {
        self.0.uploading_bytes.fetch_sub(self.1, Relaxed);
    }
}

#[derive(Clone, Debug)]
pub(super) struct Connector {
    pub(super) traffic: Arc<Traffic>,
    /// Authorities to trust besides the system's, as PEM text.
    pub(super) certificates: Vec<u8>,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client =
            self.client(options).map_err(|error| Failure::Other(innermost_cause(&error)))?;
        Ok(HttpClient::new(Transport { client, traffic: self.traffic.clone() }))
    }
}

impl Connector {
    fn client(&self, options: &ClientOptions) -> reqwest::Result<reqwest::Client> {
        let option = |key| options.get_config_value(&key);
        let is_on = |key| {
            let value = option(key).unwrap_or_default().to_ascii_lowercase();
            ["1", "true", "on", "yes", "y"].contains(&value.as_str())
        };
        let proxy_authority = option(ClientConfigKey::ProxyCaCertificate).unwrap_or_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("tensorlog/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .http1_only()
            .https_only(!is_on(ClientConfigKey::AllowHttp))
            .tls_danger_accept_invalid_certs(is_on(ClientConfigKey::AllowInvalidCertificates))
            .tls_certs_merge(Certificate::from_pem_bundle(&self.certificates)?)
            .tls_certs_merge(Certificate::from_pem_bundle(proxy_authority.as_bytes())?);
        if let Some(url) = option(ClientConfigKey::ProxyUrl) {
            let excluded = option(ClientConfigKey::ProxyExcludes).unwrap_or_default();
            builder = builder.proxy(Proxy::all(url)?.no_proxy(NoProxy::from_string(&excluded)));
        }
        // Another crate may have turned decompression on, which would change an object's length.
        builder.no_gzip().no_brotli().no_zstd().no_deflate().build()
    }
}

#[derive(Debug)]
struct Transport {
    client: reqwest::Client,
    traffic: Arc<Traffic>,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    /// Any answer but a success is an error that holds a [`Failure`].
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let answer = self.while_it_moves(request).await;
        if answer.as_ref().is_err_and(Failure::rejects_credentials) {
            self.traffic.rejections.fetch_add(1, Relaxed);
        }
        answer.map_err(|failure| HttpError::new(HttpErrorKind::Unknown, failure))
    }
}

impl Transport {
    async fn while_it_moves(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let upload = Uploading::new(&self.traffic, request.body().content_length());
        let moved = Arc::new(AtomicUsize::new(0));
        let mut exchange = pin!(self.exchange(request, moved.clone()));
        // Time is counted in checks, so that time for which the process was stopped is left out.
        let (mut silence, mut assumed_time) = (Duration::ZERO, Duration::ZERO);
        while silence < assumed_time + SILENCE_TIMEOUT {
            if let Ok(answer) = timeout(CHECK_INTERVAL, &mut exchange).await {
                return answer;
            }
            let has_moved = moved.swap(0, Relaxed) > 0;
            silence = if has_moved { Duration::ZERO } else { silence + CHECK_INTERVAL };
            assumed_time = assumed_time.max(upload.assumed_time());
            if silence <= assumed_time {
                self.traffic.progress.fetch_add(1, Relaxed);
            }
        }
        Err(Failure::NoReply(format!("nothing moved for {} s", silence.as_secs())))
    }

    async fn exchange(
        &self,
        request: HttpRequest,
        moved: Arc<AtomicUsize>,
    ) -> Result<HttpResponse, Failure> {
        let (head, body) = request.into_parts();
        let is_listing = head.uri.query().is_some_and(|query| query.contains("list-type=2"));
        let mut request =
            self.client.request(head.method, head.uri.to_string()).headers(head.headers);
        if body.content_length() > 0 {
            let parts: Vec<_> = body.into_data_stream().collect().await;
            let pieces = parts.into_iter().flatten().flat_map(|mut part| {
                let mut next = move || part.split_to(part.len().min(PIECE_BYTES));
                std::iter::from_fn(move || Some(next()).filter(|piece| !piece.is_empty()))
            });
            let moved = moved.clone();
            request =
                request.body(reqwest::Body::wrap_stream(stream::iter(pieces).map(move |piece| {
                    moved.fetch_add(piece.len(), Relaxed);
                    Ok::<_, Infallible>(piece)
                })));
        }

        let mut response = request.send().await.map_err(lost)?;
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(lost)? {
            moved.fetch_add(piece.len(), Relaxed);
            body.extend_from_slice(&piece);
        }
        let (head, _) = http::Response::from(response).into_parts();
        if !head.status.is_success() {
            let region = head.headers.get("x-amz-bucket-region");
            return Err(Failure::Reply {
                status: head.status,
                code: xml::error_code(&String::from_utf8_lossy(&body)),
                region: region.and_then(|region| region.to_str().ok()).map(str::to_owned),
            });
        }
        if is_listing {
            body = xml::without_foreign_keys(&String::from_utf8_lossy(&body)).into_bytes();
        }
        Ok(HttpResponse::from_parts(head, body.into()))
    }
}

fn lost(error: reqwest::Error) -> Failure {
    let was_sent = !(error.is_connect() || error.is_builder());
    let cause = innermost_cause(&error.without_url());
    if was_sent { Failure::NoReply(cause) } else { Failure::Unreachable(cause) }
}
