//! Why a tensor was not logged.

use std::fmt;

use burn_core::tensor::TensorReadError;
use tensorlog::ErrorKind;

/// Why a tensor was not logged: Burn could not read it, or the writer refused it.
///
/// ```
/// use burn::{nn::LinearConfig, tensor::Device};
/// use tensorlog::{ErrorKind, SummaryWriter};
/// use tensorlog_burn::BurnWriterExt;
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
/// let model = LinearConfig::new(4, 2).init(&Device::flex());
///
/// let error = writer.add_module(&model, None, u64::MAX).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidInput);
/// assert!(error.to_string().contains("weights/weight"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Error(Cause);

enum Cause {
    Read { tag: String, source: Box<TensorReadError> },
    Writer(tensorlog::Error),
}

impl Error {
    /// The writer's kind of error, or `Io` if the tensor could not be read from its device.
    pub fn kind(&self) -> ErrorKind {
        match &self.0 {
            Cause::Read { .. } => ErrorKind::Io,
            Cause::Writer(error) => error.kind(),
        }
    }

    pub(crate) fn read(tag: &str, source: impl Into<TensorReadError>) -> Self {
        Self(Cause::Read { tag: tag.to_owned(), source: Box::new(source.into()) })
    }
}

impl From<tensorlog::Error> for Error {
    fn from(error: tensorlog::Error) -> Self {
        Self(Cause::Writer(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Read { tag, source } => {
                write!(f, "tag {tag:?}: cannot read the tensor: {source}")
            }
            Cause::Writer(error) => error.fmt(f),
        }
    }
}

/// The message, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.0 {
            // The message already has the framework's error in it.
            Cause::Read { .. } => None,
            Cause::Writer(error) => error.source(),
        }
    }
}

#[cfg(test)]
mod tests {
    use burn_core::tensor::ExecutionError;

    use super::*;

    #[test]
    fn a_failed_read_names_the_tag_and_the_cause() {
        let error = Error::read("weights/bias", ExecutionError::with_context("device lost"));
        let message = error.to_string();
        assert!(message.starts_with("tag \"weights/bias\": cannot read the tensor"), "{message}");
        assert!(message.contains("device lost"), "{message}");
        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(std::error::Error::source(&error).is_none(), "a chain would repeat the cause");
    }
}
