//! Why a tensor was not logged.

use std::fmt;

use tch::TchError;
use tensorlog::ErrorKind;

/// Why a tensor was not logged: it does not suit the call, libtorch could not read it, or the writer
/// refused it.
///
/// It converts into tch's own error, so `?` works in a function that returns that.
///
/// ```
/// use tensorlog::{ErrorKind, SummaryWriter};
/// use tensorlog_tch::TchWriterExt;
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
/// let losses = tch::Tensor::from_slice(&[0.3_f32, 0.4]);
///
/// let error = writer.add_tensor_scalar("loss", &losses, 1).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidInput);
/// assert!(error.to_string().starts_with(r#"tag "loss": the tensor is Float [2]"#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Error(Cause);

enum Cause {
    Invalid { tag: String, problem: String },
    Read { tag: String, source: Box<TchError> },
    Writer(tensorlog::Error),
}

impl Error {
    /// `InvalidInput` for an unsuitable tensor, `Io` for an unreadable one, or the writer's kind.
    pub fn kind(&self) -> ErrorKind {
        match &self.0 {
            Cause::Invalid { .. } => ErrorKind::InvalidInput,
            Cause::Read { .. } => ErrorKind::Io,
            Cause::Writer(error) => error.kind(),
        }
    }

    pub(crate) fn invalid(tag: &str, problem: fmt::Arguments<'_>) -> Self {
        Self(Cause::Invalid { tag: tag.to_owned(), problem: problem.to_string() })
    }

    pub(crate) fn read(tag: &str, source: TchError) -> Self {
        Self(Cause::Read { tag: tag.to_owned(), source: Box::new(source) })
    }
}

impl From<tensorlog::Error> for Error {
    fn from(error: tensorlog::Error) -> Self {
        Self(Cause::Writer(error))
    }
}

impl From<Error> for TchError {
    fn from(error: Error) -> Self {
        Self::Io(std::io::Error::other(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Invalid { tag, problem } => write!(f, "tag {tag:?}: {problem}"),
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
            Cause::Invalid { .. } | Cause::Read { .. } => None,
            Cause::Writer(error) => error.source(),
        }
    }
}
