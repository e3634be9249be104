//! Why a tensor was not logged.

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
/// assert_eq!(error.to_string(), r#"tag "loss": the shape is [2]; expected one element"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Error(pub(crate) tensorlog_model::Cause);

tensorlog_model::impl_error!(Error);

impl From<Error> for tch::TchError {
    fn from(error: Error) -> Self {
        Self::Io(std::io::Error::other(error))
    }
}
