//! Why a tensor was not logged.

use std::fmt;

use tensorlog::ErrorKind;

/// What each framework's `Error` holds.
#[derive(Debug)]
pub enum Cause {
    /// The tensor does not suit the call, or cannot be read. The text is the whole message.
    Tensor(ErrorKind, String),
    /// The writer refused the call.
    Writer(tensorlog::Error),
}

impl Cause {
    /// The tensor does not suit the call.
    pub fn invalid(tag: &str, problem: impl fmt::Display) -> Self {
        Self::Tensor(ErrorKind::InvalidInput, format!("tag {tag:?}: {problem}"))
    }

    /// The framework could not read the tensor.
    pub fn read(tag: &str, source: impl fmt::Display) -> Self {
        Self::Tensor(ErrorKind::Io, format!("tag {tag:?}: cannot read the tensor: {source}"))
    }
}

impl From<tensorlog::Error> for Cause {
    fn from(error: tensorlog::Error) -> Self {
        Self::Writer(error)
    }
}

/// Makes an error of `struct $name(Cause)`.
///
/// Each framework's crate has a type of its own, so that none of this crate's is in its API.
#[macro_export]
macro_rules! impl_error {
    ($name:ident) => {
        impl $name {
            /// `InvalidInput` for an unsuitable tensor, `Io` for an unreadable one, or the writer's
            /// kind.
            pub fn kind(&self) -> tensorlog::ErrorKind {
                match &self.0 {
                    $crate::Cause::Tensor(kind, _) => *kind,
                    $crate::Cause::Writer(error) => error.kind(),
                }
            }
        }

        impl From<tensorlog::Error> for $name {
            fn from(error: tensorlog::Error) -> Self {
                Self(error.into())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match &self.0 {
                    $crate::Cause::Tensor(_, message) => f.write_str(message),
                    $crate::Cause::Writer(error) => std::fmt::Display::fmt(error, f),
                }
            }
        }

        /// The message, because this is what `main` and `unwrap` print.
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:?}: {self}", self.kind())
            }
        }

        impl std::error::Error for $name {
            fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
                match &self.0 {
                    // The message already has the framework's error in it.
                    $crate::Cause::Tensor(..) => None,
                    $crate::Cause::Writer(error) => std::error::Error::source(error),
                }
            }
        }
    };
}
