//! Why a tensor was not logged.

/// Why a tensor was not logged: it does not suit the call, candle could not read it, or the writer
/// refused it.
///
/// It converts into candle's own error, so `?` works in a function that returns that.
///
/// ```
/// use candle_core::{Device, Tensor};
/// use tensorlog::{ErrorKind, SummaryWriter};
/// use tensorlog_candle::CandleWriterExt;
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
/// let losses = Tensor::new(&[0.3_f32, 0.4], &Device::Cpu)?;
///
/// let error = writer.add_tensor_scalar("loss", &losses, 1).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidInput);
/// assert_eq!(error.to_string(), r#"tag "loss": the shape is [2]; expected one element"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Error(pub(crate) tensorlog_model::Cause);

tensorlog_model::impl_error!(Error);

impl From<Error> for candle_core::Error {
    fn from(error: Error) -> Self {
        Self::wrap(error)
    }
}
