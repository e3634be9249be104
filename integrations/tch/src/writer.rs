//! The methods that log tensors.

use tch::Tensor;
use tch::nn::VarStore;
use tensorlog::{Step, SummaryWriter, Tag};
use tensorlog_model::Model;

use crate::Error;
use crate::elements::Elements;
use crate::var_store::parameters;

/// Teaches [`SummaryWriter`] to log tch's tensors. The trait is sealed.
///
/// A tensor may be of any kind, with any strides, on any device, and dense or sparse. A complex
/// one counts as its real and imaginary parts. A disabled writer reads nothing.
pub trait TchWriterExt: Sealed {
    /// Logs a tensor of one element, of any rank, as [`add_scalar`](SummaryWriter::add_scalar)
    /// logs a number.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let losses = tch::Tensor::from_slice(&[0.3_f32, 0.4]);
    /// writer.add_tensor_scalar("loss", &losses.mean(None), 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_tensor_scalar<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs the distribution of a tensor's elements, as
    /// [`add_histogram`](SummaryWriter::add_histogram) does. They are copied to the host first.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let activations = tch::Tensor::randn([32, 128], tch::kind::FLOAT_CPU).relu();
    /// writer.add_tensor_histogram("activations", &activations, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_tensor_histogram<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs a histogram of each variable, and of its gradient if it has one.
    ///
    /// The tags are `weights/<name>` and `gradients/<name>`. Running statistics count as weights.
    /// Each tensor is copied from its device during the call, so log every so many steps.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. The other tensors are still logged.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = tch::nn::VarStore::new(tch::Device::Cpu);
    /// # tch::nn::linear(vars.root(), 4, 2, Default::default());
    /// writer.add_var_store(&vars, 1)?;
    /// assert_eq!(writer.stats().accepted(), 2); // The weight and the bias.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_store(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error>;

    /// Logs the Euclidean norm of each parameter and of its gradient, and the two totals.
    ///
    /// The tags are `weight_norm/<name>`, `gradient_norm/<name>`, `total_norm/weights` and
    /// `total_norm/gradients`.
    ///
    /// Each norm is computed on the tensor's own device, in `f32` or a wider type. A tensor is
    /// copied to the host only if its norm is not finite there. A total counts tied weights once.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. The other tensors are still logged.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = tch::nn::VarStore::new(tch::Device::Cpu);
    /// # tch::nn::linear(vars.root(), 4, 2, Default::default());
    /// writer.add_var_store_norms(&vars, 1)?;
    /// assert_eq!(writer.stats().accepted(), 3); // The weight, the bias and their total.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_store_norms(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error>;

    /// Looks for NaNs and infinities in each parameter and gradient, as
    /// [`watch`](SummaryWriter::watch) does, under the tags of [`add_var_store`](Self::add_var_store).
    ///
    /// Call it after the backward pass, and before the optimizer spreads a NaN to the weights.
    /// It checks the weights in the order in which they were made, and then the gradients in reverse.
    /// So the first tag that it reports is the one nearest to the cause.
    /// A finite tensor is not copied from its device.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. A NaN is not an error.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = tch::nn::VarStore::new(tch::Device::Cpu);
    /// # tch::nn::linear(vars.root(), 4, 2, Default::default());
    /// writer.watch_var_store(&vars, 1)?;
    /// assert_eq!(writer.stats().accepted(), 0); // Every value is finite.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn watch_var_store(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error>;

    /// Logs a table of each parameter's name, shape, type and size, for the Text dashboard.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = tch::nn::VarStore::new(tch::Device::Cpu);
    /// # tch::nn::linear(vars.root(), 4, 2, Default::default());
    /// writer.add_var_store_table("model", &vars, 0)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_store_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        vars: &VarStore,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Looks for NaNs and infinities in one tensor, such as a layer's output, as
    /// [`watch`](SummaryWriter::watch) does.
    ///
    /// A finite tensor is not copied from its device, but the call waits for the device.
    ///
    /// ```
    /// # use tensorlog_tch::TchWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let logits = tch::Tensor::zeros([8, 4], tch::kind::FLOAT_CPU).log();
    /// writer.watch_tensor("logits", &logits, 1)?; // Logs 32 as non_finite/logits.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn watch_tensor<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error>;
}

pub trait Sealed {}

impl Sealed for SummaryWriter {}

impl TchWriterExt for SummaryWriter {
    fn add_tensor_scalar<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        tensorlog_model::add_scalar(self, &tag.into(), &Elements::of(tensor), step.into())
            .map_err(Error)
    }

    fn add_tensor_histogram<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        tensorlog_model::add_histogram(self, &tag.into(), &Elements::of(tensor), step.into())
            .map_err(Error)
    }

    fn add_var_store(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error> {
        Model::new(self, || parameters(vars)).add_histograms(step.into()).map_err(Error)
    }

    fn add_var_store_norms(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error> {
        Model::new(self, || parameters(vars)).add_norms(step.into()).map_err(Error)
    }

    fn watch_var_store(&self, vars: &VarStore, step: impl Into<Step>) -> Result<(), Error> {
        Model::new(self, || parameters(vars)).watch(step.into()).map_err(Error)
    }

    fn add_var_store_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        vars: &VarStore,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(vars)).add_table(tag.into(), step.into()).map_err(Error)
    }

    fn watch_tensor<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        tensorlog_model::watch(self, &tag.into(), &Elements::of(tensor), step.into()).map_err(Error)
    }
}
