//! Finds a Google Cloud Storage server and the credentials for it, as Google's own tools do.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use object_store::RetryConfig;
use object_store::gcp::{
    GcpCredential, GcpCredentialProvider, GoogleCloudStorageBuilder, GoogleConfigKey,
};
use tokio::process::Command;

use super::client::{Connect, single_attempt};
use super::credentials::{Fetched, Renewing, Source, variable};
use super::failure::innermost_cause;
use super::transport::{Connector, Traffic};

/// Neither source says when a token expires, but both renew one that has only minutes left.
const TOKEN_LIFE: Duration = Duration::from_secs(360);

pub(super) fn configure(bucket: String, traffic: Arc<Traffic>) -> Connect {
    let mut builder = GoogleCloudStorageBuilder::from_env().with_bucket_name(bucket);
    if let Some(host) = variable("STORAGE_EMULATOR_HOST") {
        let url = if host.contains("://") { host } else { format!("http://{host}") };
        // An emulator takes any token, and should not be shown a real one.
        builder = builder.with_base_url(url.trim_end_matches('/')).with_bearer_token("none");
    }
    let source = Google::new(builder.clone());
    let builder = builder
        .with_retry(single_attempt())
        .with_credentials(Arc::new(Renewing::new(source, traffic.clone())))
        .with_http_connector(Connector { traffic, certificates: Vec::new() });
    Box::new(move |_| Ok(Arc::new(builder.clone().build()?)))
}

struct Google {
    builder: GoogleCloudStorageBuilder,
    /// The file or the variable that says who we are, if there is one.
    origin: Option<String>,
    /// The first method that worked. It is kept, so that a run does not change its identity.
    method: OnceLock<Method>,
}

enum Method {
    Library(GcpCredentialProvider),
    Gcloud(&'static [&'static str]),
}

impl Google {
    fn new(mut builder: GoogleCloudStorageBuilder) -> Self {
        use GoogleConfigKey::{
            ApplicationCredentials, BearerToken, ServiceAccount, ServiceAccountKey,
        };
        let value = |key| builder.get_config_value(&key);
        let secret = value(BearerToken).or_else(|| value(ServiceAccountKey));
        let mut origin = secret.map(|_| "the environment".to_owned());
        origin = origin.or_else(|| value(ServiceAccount)).or_else(|| value(ApplicationCredentials));
        if origin.is_none()
            && let Some(file) = default_credentials_file()
        {
            builder = builder.with_application_credentials(&file);
            origin = Some(file);
        }
        let retry = RetryConfig { max_retries: 1, ..RetryConfig::default() };
        Self { builder: builder.with_retry(retry), origin, method: OnceLock::new() }
    }

    fn library(&self) -> Result<Method, String> {
        let store = self.builder.clone().build().map_err(|error| innermost_cause(&error))?;
        Ok(Method::Library(store.credentials().clone()))
    }

    fn could_not_load(&self, cause: &str) -> String {
        // A key that was put where its file's name belongs must not be quoted.
        let origin = self.origin.as_ref().filter(|origin| !origin.contains('{'));
        let origin = origin.map(|origin| format!(" from {origin}")).unwrap_or_default();
        format!("the Google credentials{origin} could not be loaded: {cause}")
    }

    async fn try_method(&self, method: Method) -> Result<Arc<GcpCredential>, String> {
        let token = method.token().await?;
        self.method.get_or_init(|| method);
        Ok(token)
    }

    async fn first_token(&self) -> Result<Arc<GcpCredential>, String> {
        if self.origin.is_some() {
            let token = match self.library() {
                Ok(method) => self.try_method(method).await,
                // Only gcloud knows the files for federated and impersonated accounts.
                Err(cause) if cause.contains("unknown variant") => {
                    let method = Method::Gcloud(&["auth", "application-default"]);
                    self.try_method(method).await.map_err(|gcloud| format!("{cause}; {gcloud}"))
                }
                Err(cause) => Err(cause),
            };
            return token.map_err(|cause| self.could_not_load(&cause));
        }
        let gcloud = match self.try_method(Method::Gcloud(&["auth"])).await {
            Ok(token) => return Ok(token),
            Err(cause) => cause,
        };
        self.try_method(self.library()?).await.map_err(|metadata| {
            format!(
                "no Google credentials were found: GOOGLE_APPLICATION_CREDENTIALS is not set; \
                 {gcloud}; and the machine's metadata service gave none ({metadata})"
            )
        })
    }
}

impl Source for Google {
    type Credential = GcpCredential;

    async fn fetch(&self) -> Result<Fetched<GcpCredential>, String> {
        let credential = match self.method.get() {
            Some(method) => method.token().await.map_err(|cause| self.could_not_load(&cause))?,
            None => self.first_token().await?,
        };
        Ok(Fetched { credential, expiry: Some(SystemTime::now() + TOKEN_LIFE) })
    }
}

impl Method {
    async fn token(&self) -> Result<Arc<GcpCredential>, String> {
        match self {
            Self::Library(provider) => {
                provider.get_credential().await.map_err(|error| innermost_cause(&error))
            }
            Self::Gcloud(command) => Ok(Arc::new(GcpCredential { bearer: gcloud(command).await? })),
        }
    }
}

async fn gcloud(command: &[&str]) -> Result<String, String> {
    let mut gcloud = Command::new(if cfg!(windows) { "gcloud.cmd" } else { "gcloud" });
    gcloud.args(command).arg("print-access-token").stdin(Stdio::null()).kill_on_drop(true);
    let output =
        gcloud.output().await.map_err(|error| format!("gcloud did not start ({error})"))?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if output.status.success() && !token.is_empty() {
        return Ok(token);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().find(|line| line.starts_with("ERROR")).unwrap_or("no token");
    Err(format!("gcloud failed ({complaint})"))
}

/// The file that `gcloud auth application-default login` writes, if it exists.
fn default_credentials_file() -> Option<String> {
    let (home, below) =
        if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    let dir = variable("CLOUDSDK_CONFIG").map(PathBuf::from);
    let dir = dir.or_else(|| Some(PathBuf::from(variable(home)?).join(below)))?;
    let file = dir.join("application_default_credentials.json");
    file.exists().then(|| file.to_string_lossy().into_owned())
}
