//! Why a tensor was not logged.

/// Why a tensor was not logged: it does not suit the call, Burn could not read it, or the writer
/// refused it.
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
pub struct Error(pub(crate) tensorlog_model::Cause);

tensorlog_model::impl_error!(Error);

#[cfg(test)]
mod tests {
    use burn_core::tensor::{ExecutionError, TensorReadError};
    use tensorlog::ErrorKind;
    use tensorlog_model::Cause;

    use super::*;

    #[test]
    fn a_failed_read_names_the_tag_and_the_cause() {
        let source = TensorReadError::from(ExecutionError::with_context("device lost"));
        let error = Error(Cause::read("weights/bias", source));
        let message = error.to_string();
        assert!(message.starts_with("tag \"weights/bias\": cannot read the tensor"), "{message}");
        assert!(message.contains("device lost"), "{message}");
        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(std::error::Error::source(&error).is_none(), "a chain would repeat the cause");
    }
}
