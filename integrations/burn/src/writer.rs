//! The methods that log modules and tensors.

use burn_core::module::Module;
use burn_core::tensor::Tensor;
use burn_optim::GradientsParams;
use tensorlog::{Step, SummaryWriter, Tag};
use tensorlog_model::Model;

use crate::Error;
use crate::elements::Elements;
use crate::module::parameters;

/// Teaches [`SummaryWriter`] to log Burn's modules and tensors. The trait is sealed.
///
/// The methods take float tensors and parameters, of any precision or quantized, on any device.
/// Running statistics count as weights. A disabled writer reads nothing.
pub trait BurnWriterExt: Sealed {
    /// Logs a histogram of each float parameter of `module`, and of its gradient if it has one.
    ///
    /// The tags are `weights/<name>` and `gradients/<name>`, where the name is a path such as
    /// `layers.0.bias`. Pass `None` for the weights alone.
    ///
    /// Each tensor is read from its device during the call, so log every so many steps.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. The other tensors are still logged.
    ///
    /// ```
    /// use burn::{nn::LinearConfig, optim::GradientsParams, prelude::*};
    /// use tensorlog_burn::BurnWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let device = Device::flex().autodiff();
    /// let model = LinearConfig::new(4, 2).init(&device);
    ///
    /// let loss = model.forward(Tensor::<2>::ones([8, 4], &device)).mean();
    /// let gradients = GradientsParams::from_grads(loss.backward(), &model);
    /// writer.add_module(&model, &gradients, 1)?;
    /// assert_eq!(writer.stats().accepted(), 4); // The weight, the bias and their gradients.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_module<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs the Euclidean norm of each parameter and of its gradient, and the two totals.
    ///
    /// The tags are `weight_norm/<name>`, `gradient_norm/<name>`, `total_norm/weights` and
    /// `total_norm/gradients`. Pass `None` for the weights alone.
    ///
    /// Each norm is computed on the tensor's own device, in `f32` or a wider type. A tensor is
    /// copied to the host only if its norm is not finite there. A total counts tied weights once.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. The other tensors are still logged.
    ///
    /// ```
    /// # use tensorlog_burn::BurnWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let model = burn::nn::LinearConfig::new(4, 2).init(&burn::tensor::Device::flex());
    /// writer.add_module_norms(&model, None, 1)?;
    /// assert_eq!(writer.stats().accepted(), 3); // The weight, the bias and their total.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_module_norms<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Looks for NaNs and infinities in each parameter and gradient, as
    /// [`watch`](SummaryWriter::watch) does, under the tags of [`add_module`](Self::add_module).
    ///
    /// Call it after the backward pass, and before the optimizer spreads a NaN to the weights.
    /// It checks the weights in the order of the module's fields, and then the gradients in reverse.
    /// So the first tag that it reports is the one nearest to the cause.
    /// A finite tensor is not copied from its device.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. A NaN is not an error.
    ///
    /// ```
    /// # use tensorlog_burn::BurnWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let model = burn::nn::LinearConfig::new(4, 2).init(&burn::tensor::Device::flex());
    /// writer.watch_module(&model, None, 1)?;
    /// assert_eq!(writer.stats().accepted(), 0); // Every value is finite.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn watch_module<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs a table of each parameter's name, shape, type and size, for the Text dashboard.
    ///
    /// ```
    /// # use tensorlog_burn::BurnWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let model = burn::nn::LinearConfig::new(4, 2).init(&burn::tensor::Device::flex());
    /// writer.add_module_table("model", &model, 0)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_module_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        module: &impl Module,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Looks for NaNs and infinities in one tensor, such as a layer's output, as
    /// [`watch`](SummaryWriter::watch) does.
    ///
    /// A finite tensor is not copied from its device, but the call waits for the device.
    ///
    /// ```
    /// # use burn::prelude::*;
    /// # use tensorlog_burn::BurnWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let logits = Tensor::<2>::zeros([8, 4], &Device::flex()).log();
    /// writer.watch_tensor("logits", &logits, 1)?; // Logs 32 as non_finite/logits.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn watch_tensor<'t, const D: usize>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor<D>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;
}

pub trait Sealed {}

impl Sealed for SummaryWriter {}

impl BurnWriterExt for SummaryWriter {
    fn add_module<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(module, gradients.into()))
            .add_histograms(step.into())
            .map_err(Error)
    }

    fn add_module_norms<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(module, gradients.into()))
            .add_norms(step.into())
            .map_err(Error)
    }

    fn watch_module<'a>(
        &self,
        module: &impl Module,
        gradients: impl Into<Option<&'a GradientsParams>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(module, gradients.into())).watch(step.into()).map_err(Error)
    }

    fn add_module_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        module: &impl Module,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(module, None))
            .add_table(tag.into(), step.into())
            .map_err(Error)
    }

    fn watch_tensor<'t, const D: usize>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor<D>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        tensorlog_model::watch(self, &tag.into(), &Elements::of(tensor.clone()), step.into())
            .map_err(Error)
    }
}
