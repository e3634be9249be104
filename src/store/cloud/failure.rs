//! Why a request failed, in words that hold no credential.

use std::error::Error;
use std::{fmt, io, iter};

use http::StatusCode;

#[derive(Clone, Debug)]
pub(super) enum Failure {
    /// The server's answer. The rest of it is dropped, since it can echo keys and tokens.
    Reply { status: StatusCode, code: Option<String>, region: Option<String> },
    /// No connection was made.
    Unreachable(String),
    /// A connection was made, but no whole answer came.
    NoReply(String),
    /// No credentials could be had, so no request was made.
    Credentials(String),
    /// The client is set not to make this kind of request.
    NotOffered,
    /// Anything else, such as an answer that makes no sense.
    Other(String),
}

impl Failure {
    fn status(&self) -> Option<u16> {
        match self {
            Self::Reply { status, .. } => Some(status.as_u16()),
            _ => None,
        }
    }

    fn has_code(&self, wanted: &[&str]) -> bool {
        matches!(self, Self::Reply { code: Some(code), .. } if wanted.contains(&code.as_str()))
    }

    /// Whether the server asks for fewer requests.
    pub(super) fn is_rate_limit(&self) -> bool {
        self.status() == Some(429) || self.has_code(&["SlowDown"])
    }

    /// Whether the same request may well succeed in a moment.
    pub(super) fn is_temporary(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::NoReply(_))
            || matches!(self.status(), Some(408 | 500 | 502..=599))
            || self.has_code(&["ConditionalRequestConflict", "RequestTimeout"])
    }

    /// The bucket's region, if the request was made for another.
    pub(super) fn right_region(&self) -> Option<&str> {
        let Self::Reply { region, .. } = self else { return None };
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        region.as_deref().filter(is_name).filter(|_| matches!(self.status(), Some(301 | 400)))
    }

    /// Whether newer credentials may help.
    pub(super) fn rejects_credentials(&self) -> bool {
        matches!(self.status(), Some(401 | 403))
            || self.has_code(&["ExpiredToken", "InvalidToken", "TokenRefreshRequired"])
    }

    /// Whether the server understood an upload, and will not take it on those terms.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::NotOffered)
            || (matches!(self.status(), Some(304 | 400 | 403..=405 | 409 | 412 | 501))
                && !self.is_temporary())
    }

    /// Whether an upload that failed in this way may have been stored, or may be stored later.
    pub(super) fn may_arrive(&self) -> bool {
        matches!(self, Self::NoReply(_) | Self::Other(_))
            || (matches!(self.status(), Some(408 | 500 | 502..=599)) && !self.is_rate_limit())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reply { status, code: None, .. } => write!(f, "the server answered {status}"),
            Self::Reply { status, code: Some(code), .. } => {
                write!(f, "the server answered {status} ({code})")
            }
            Self::Unreachable(cause) => write!(f, "the server could not be reached: {cause}"),
            Self::NoReply(cause) => write!(f, "the server did not answer: {cause}"),
            Self::NotOffered => f.write_str("the client is set not to make this request"),
            Self::Credentials(message) | Self::Other(message) => f.write_str(message),
        }
    }
}

impl Error for Failure {}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        if let object_store::Error::NotImplemented { .. } = error {
            return Self::NotOffered;
        }
        let ours = causes(&error).find_map(|cause| cause.downcast_ref::<Self>());
        ours.cloned().unwrap_or_else(|| Self::Other(innermost_cause(&error)))
    }
}

impl From<Failure> for object_store::Error {
    fn from(failure: Failure) -> Self {
        Self::Generic { store: "bucket", source: Box::new(failure) }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        let is_denied = failure.rejects_credentials() || matches!(failure, Failure::Credentials(_));
        let kind = match failure.status() {
            Some(404) => io::ErrorKind::NotFound,
            _ if is_denied => io::ErrorKind::PermissionDenied,
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, failure.to_string())
    }
}

pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// The outer causes are left out because they quote the endpoint, which may hold a password.
pub(super) fn innermost_cause(error: &(dyn Error + 'static)) -> String {
    let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
    // This is how `object_store` quotes the answer of a server that gives out tokens.
    let Some(reply) = cause.strip_prefix("Server returned non-2xx status code: ") else {
        return cause;
    };
    let status = reply.split(':').next().unwrap_or_default();
    let code = reply.split_once("\"error\"").and_then(|(_, rest)| rest.split('"').nth(1));
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    format!("the server answered {status}{code}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_servers_reply_is_cut_down_to_its_status_and_code() {
        let reply = r#"Server returned non-2xx status code: 400 Bad Request: {"error": "invalid_grant", "echo": "secret"}"#;
        let error = object_store::Error::Generic { store: "GCS", source: reply.into() };
        assert_eq!(
            Failure::from(error).to_string(),
            "the server answered 400 Bad Request (invalid_grant)"
        );
    }
}
