//! The methods that log tensors.

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use candle_nn::VarMap;
use tensorlog::{Step, SummaryWriter, Tag};
use tensorlog_model::Model;

use crate::elements::Elements;
use crate::var_map::parameters;
use crate::{Error, TensorImage};

/// Teaches [`SummaryWriter`] to log candle's tensors. The trait is sealed.
///
/// A tensor may hold any float or integer type that candle computes with, on any device. One that
/// is contiguous and on the CPU is read where it lies, unless it holds 8-bit floats. Any other is
/// copied during the call. A disabled writer reads nothing.
pub trait CandleWriterExt: Sealed {
    /// Logs a tensor of one element, of any rank, as [`add_scalar`](SummaryWriter::add_scalar)
    /// logs a number.
    ///
    /// ```
    /// use candle_core::{Device, Tensor};
    /// use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let losses = Tensor::new(&[0.3_f32, 0.4], &Device::Cpu)?;
    /// writer.add_tensor_scalar("loss", &losses.mean_all()?, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_tensor_scalar<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs the distribution of a tensor's elements, as
    /// [`add_histogram`](SummaryWriter::add_histogram) does.
    ///
    /// ```
    /// use candle_core::{Device, Tensor};
    /// use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let activations = Tensor::randn(0_f32, 1.0, (32, 128), &Device::Cpu)?.relu()?;
    /// writer.add_tensor_histogram("activations", &activations, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_tensor_histogram<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs `[H, W]` or `[C, H, W]` as an image, or `[N, C, H, W]` as a grid of them.
    ///
    /// Floats run from 0 to 1 and `u8`s from 0 to 255; [`TensorImage`] sets other ranges.
    ///
    /// `C` counts colour channels: with 2 or 4, the last is transparency. It does not count
    /// attention heads. Draw each head with `SummaryWriter::add_heatmap`, from the feature `figures`.
    ///
    /// ```
    /// use candle_core::{Device, Tensor};
    /// use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let batch = Tensor::rand(0_f32, 1.0, (16, 3, 32, 32), &Device::Cpu)?;
    /// writer.add_tensor_image("batch", &batch, 1)?;
    /// writer.add_tensor_image("first", &batch.get(0)?, 1)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_tensor_image<'t, 'a>(
        &self,
        tag: impl Into<Tag<'t>>,
        image: impl Into<TensorImage<'a>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs a histogram of each variable, and of its gradient if it has one.
    ///
    /// The tags are `weights/<name>` and `gradients/<name>`. Pass `None` for the weights alone.
    /// `Optimizer::backward_step` throws the gradients away, so call `backward` and then `step`,
    /// as the [crate's example](crate) does.
    ///
    /// # Errors
    ///
    /// The first failure to read a tensor or to log it. The other tensors are still logged.
    ///
    /// ```
    /// use candle_core::{DType, Device};
    /// use candle_nn::{VarBuilder, VarMap};
    /// use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let vars = VarMap::new();
    /// candle_nn::linear(4, 2, VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu))?;
    /// writer.add_var_map(&vars, None, 1)?;
    /// assert_eq!(writer.stats().accepted(), 2); // The weight and the bias.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_map<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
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
    /// # use candle_core::{DType, Device};
    /// # use candle_nn::{VarBuilder, VarMap};
    /// # use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = VarMap::new();
    /// # candle_nn::linear(4, 2, VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu))?;
    /// writer.add_var_map_norms(&vars, None, 1)?;
    /// assert_eq!(writer.stats().accepted(), 3); // The weight, the bias and their total.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_map_norms<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Looks for NaNs and infinities in each parameter and gradient, as
    /// [`watch`](SummaryWriter::watch) does, under the tags of [`add_var_map`](Self::add_var_map).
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
    /// # use candle_core::{DType, Device};
    /// # use candle_nn::{VarBuilder, VarMap};
    /// # use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = VarMap::new();
    /// # candle_nn::linear(4, 2, VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu))?;
    /// writer.watch_var_map(&vars, None, 1)?;
    /// assert_eq!(writer.stats().accepted(), 0); // Every value is finite.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn watch_var_map<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Logs a table of each parameter's name, shape, type and size, for the Text dashboard.
    ///
    /// ```
    /// # use candle_core::{DType, Device};
    /// # use candle_nn::{VarBuilder, VarMap};
    /// # use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// # let vars = VarMap::new();
    /// # candle_nn::linear(4, 2, VarBuilder::from_varmap(&vars, DType::F32, &Device::Cpu))?;
    /// writer.add_var_map_table("model", &vars, 0)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    fn add_var_map_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        vars: &VarMap,
        step: impl Into<Step>,
    ) -> Result<(), Error>;

    /// Looks for NaNs and infinities in one tensor, such as a layer's output, as
    /// [`watch`](SummaryWriter::watch) does.
    ///
    /// A finite tensor is not copied from its device, but the call waits for the device.
    ///
    /// ```
    /// # use candle_core::{DType, Device, Tensor};
    /// # use tensorlog_candle::CandleWriterExt;
    /// # let dir = tempfile::tempdir()?;
    /// # let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// let logits = Tensor::zeros((8, 4), DType::F32, &Device::Cpu)?.log()?;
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

impl CandleWriterExt for SummaryWriter {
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

    fn add_tensor_image<'t, 'a>(
        &self,
        tag: impl Into<Tag<'t>>,
        image: impl Into<TensorImage<'a>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        if !self.is_enabled() {
            return Ok(());
        }
        image.into().log(self, &tag.into(), step.into()).map_err(Error)
    }

    fn add_var_map<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        let by_name = || {
            let mut parameters = parameters(vars, gradients.into());
            parameters.sort_by(|a, b| a.name.cmp(&b.name));
            parameters
        };
        Model::new(self, by_name).add_histograms(step.into()).map_err(Error)
    }

    fn add_var_map_norms<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(vars, gradients.into()))
            .add_norms(step.into())
            .map_err(Error)
    }

    fn watch_var_map<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(vars, gradients.into())).watch(step.into()).map_err(Error)
    }

    fn add_var_map_table<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        vars: &VarMap,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        Model::new(self, || parameters(vars, None))
            .add_table(tag.into(), step.into())
            .map_err(Error)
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
