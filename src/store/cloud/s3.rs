//! Finds an S3 server, its region and the credentials for it, as Amazon's own tools do.

use std::sync::Arc;

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig, imds};
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};

use super::client::{Connect, single_attempt};
use super::credentials::{Fetched, Renewing, Source, variable};
use super::failure::{Failure, causes};
use super::transport::{Connector, Traffic};

pub(super) async fn configure(bucket: String, traffic: Arc<Traffic>) -> Result<Connect, Failure> {
    let profile = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
    let profile = profile.unwrap_or_else(|| "default".to_owned());
    // Amazon's default would also ask the metadata service, which takes seconds outside its cloud.
    // A wrong region costs one request, since the server's answer names the right one.
    let regions = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::builder().profile_name(&profile).build());
    let region = regions.region().await.unwrap_or(Region::from_static("us-east-1"));
    let loader = aws_config::defaults(BehaviorVersion::latest()).no_credentials();
    let config = loader.profile_name(&profile).region(region.clone()).load().await;

    let certificates = match setting(&config, "ca_bundle") {
        None => Vec::new(),
        Some(path) => std::fs::read(&path).map_err(|error| {
            Failure::Other(format!("the CA bundle {path} could not be read: {error}"))
        })?,
    };
    let source = Amazon { profile, region: region.clone() };
    let builder = other_settings()
        .with_bucket_name(bucket)
        .with_retry(single_attempt())
        .with_credentials(Arc::new(Renewing::new(source, traffic.clone())))
        .with_http_connector(Connector { traffic, certificates });
    let endpoint = endpoint(&config);

    Ok(Box::new(move |named_region| {
        let region = named_region.unwrap_or(region.as_ref());
        let mut builder = builder.clone().with_region(region);
        let china =
            || region.starts_with("cn-").then(|| format!("https://s3.{region}.amazonaws.com.cn"));
        if let Some(endpoint) = endpoint.clone().or_else(china) {
            // Whoever spells out an http:// endpoint has asked for plain HTTP.
            if endpoint.starts_with("http://") {
                builder = builder.with_allow_http(true);
            }
            builder = builder.with_endpoint(endpoint);
        }
        Ok(Arc::new(builder.build()?))
    }))
}

/// What `object_store` reads from the environment, such as `AWS_SERVER_SIDE_ENCRYPTION`.
fn other_settings() -> AmazonS3Builder {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let settings = names
        .filter(|name| name.starts_with("AWS_"))
        .filter_map(|name| Some((name.to_ascii_lowercase().parse().ok()?, variable(&name)?)))
        .filter(|(key, _)| {
            !matches!(key, AmazonS3ConfigKey::Endpoint | AmazonS3ConfigKey::S3Endpoint)
        });
    settings.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

/// The server that TensorBoard would read from, unless it is Amazon's.
fn endpoint(config: &SdkConfig) -> Option<String> {
    if let Some(endpoint) = variable("S3_ENDPOINT") {
        // TensorFlow takes a bare host here, and has a variable for the scheme.
        let scheme =
            if variable("S3_USE_HTTPS").is_some_and(|it| it == "0") { "http" } else { "https" };
        return Some(if endpoint.contains("://") {
            endpoint
        } else {
            format!("{scheme}://{endpoint}")
        });
    }
    let ignored = setting(config, "ignore_configured_endpoint_urls");
    if ignored.is_some_and(|ignored| ignored.eq_ignore_ascii_case("true")) {
        return None;
    }
    setting(config, "endpoint_url").or_else(|| variable("AWS_ENDPOINT"))
}

/// A setting for S3, from the variable `AWS_<NAME>` or from the profile.
fn setting(config: &SdkConfig, name: &str) -> Option<String> {
    let variable = format!("AWS_{}", name.to_ascii_uppercase());
    let key = ServiceConfigKey::builder().service_id("S3").env(&variable).profile(name);
    config.service_config()?.load_config(key.build().ok()?).filter(|value| !value.is_empty())
}

struct Amazon {
    profile: String,
    region: Region,
}

impl Source for Amazon {
    type Credential = AwsCredential;

    /// The chain is made anew each time, so that it reads files that a login has since rewritten.
    async fn fetch(&self) -> Result<Fetched<AwsCredential>, String> {
        let mut chain = DefaultCredentialsChain::builder()
            .profile_name(&self.profile)
            .region(self.region.clone());
        // This is `object_store`'s name for AWS_EC2_METADATA_SERVICE_ENDPOINT.
        if let Some(endpoint) = variable("AWS_METADATA_ENDPOINT") {
            let client = imds::Client::builder().endpoint(endpoint);
            let client = client.map_err(|_| "AWS_METADATA_ENDPOINT is not a URL")?;
            chain = chain.imds_client(client.build());
        }
        let found = chain.build().await.provide_credentials().await;
        let found = found.map_err(|error| self.explain(&error))?;
        let credential = AwsCredential {
            key_id: found.access_key_id().to_owned(),
            secret_key: found.secret_access_key().to_owned(),
            token: found.session_token().map(str::to_owned),
        };
        Ok(Fetched { credential: Arc::new(credential), expiry: found.expiry() })
    }
}

impl Amazon {
    fn explain(&self, error: &CredentialsError) -> String {
        let profile = &self.profile;
        if let CredentialsError::CredentialsNotLoaded(_) = error {
            return format!(
                "no AWS credentials were found in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, in \
                 the profile {profile:?}, or from a container's or machine's role"
            );
        }
        let causes: Vec<_> = causes(error).skip(1).map(ToString::to_string).collect();
        format!(
            "the AWS credentials could not be loaded (profile {profile:?}): {}",
            causes.join(": ")
        )
    }
}
