//! A blocking client for one bucket, whose errors never hold a credential.

use std::io;
use std::path::Path;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{ObjectStore, RetryConfig};
use tokio::runtime::{self, Runtime};

use crate::error::ensure;
use crate::{Error, Result};

pub(super) struct Client {
    pub(super) objects: Box<dyn ObjectStore>,
    /// `None` only during drop.
    runtime: Option<Runtime>,
}

impl Client {
    pub(super) fn new(scheme: &str, url: &Path) -> Result<Self> {
        let bucket = url.iter().nth(1).unwrap_or_default().to_string_lossy();
        // Checked before the URL is quoted in any message.
        ensure!(
            !bucket.is_empty()
                && bucket.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
                && !url.to_string_lossy().contains('?'),
            "the log directory is not a URL of the form {scheme}://bucket/path; \
             credentials and options belong in the environment"
        );
        let failed = |error| Error::io("set up the client", url, error);
        let objects = connect(scheme, &bucket).map_err(|error| failed(without_secrets(&error)))?;
        let runtime =
            runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        Ok(Self { objects, runtime: Some(runtime) })
    }

    /// Runs the request on a thread of its own, since the caller may be inside another runtime.
    pub(super) fn wait<T: Send>(
        &self,
        request: impl Future<Output = object_store::Result<T>> + Send,
    ) -> io::Result<T> {
        let runtime = self.runtime.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().spawn_scoped(scope, || runtime.block_on(request))?;
            // The client panics on a key or an endpoint that cannot go in a header.
            let panicked = |_| {
                io::Error::other("the request could not be made; check the keys and the endpoint")
            };
            thread.join().map_err(panicked)?.map_err(|error| without_secrets(&error))
        })
    }
}

impl Drop for Client {
    /// A plain drop blocks, which panics inside another runtime.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn connect(scheme: &str, bucket: &str) -> object_store::Result<Box<dyn ObjectStore>> {
    // Enough to ride out a blip. The flusher does the patient retrying, and reports it.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(5),
        ..RetryConfig::default()
    };
    if scheme == "gs" {
        let builder = GoogleCloudStorageBuilder::from_env();
        return Ok(Box::new(builder.with_bucket_name(bucket).with_retry(retry).build()?));
    }
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
    // Whoever spells out an http:// endpoint has asked for plain HTTP.
    let endpoints = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
    let endpoint = endpoints.iter().find_map(|key| builder.get_config_value(key));
    if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    Ok(Box::new(builder.build()?))
}

/// Only the innermost cause, and of a server's reply only the status and the error's code. The
/// rest of a reply can echo keys and tokens, and the outer causes quote the endpoint.
fn without_secrets(error: &object_store::Error) -> io::Error {
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    let message = if cause.starts_with("Server returned") {
        let status = cause
            .strip_prefix("Server returned non-2xx status code: ")
            .and_then(|rest| rest.split(':').next());
        let code = cause.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        format!("the server answered {}{code}", status.unwrap_or("with an error"))
    } else {
        cause
    };
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        object_store::Error::PermissionDenied { .. }
        | object_store::Error::Unauthenticated { .. } => io::ErrorKind::PermissionDenied,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_cut_down_to_its_status_and_code() {
        let reply = "Server returned non-2xx status code: 403 Forbidden: <Error><Code>ExpiredToken\
                     </Code><Token-0>secret</Token-0></Error>";
        let error = object_store::Error::Generic { store: "S3", source: reply.into() };
        assert_eq!(
            without_secrets(&error).to_string(),
            "the server answered 403 Forbidden (ExpiredToken)"
        );
    }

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
