//! The methods that log tensors.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use candle_core::Tensor;
use candle_core::backprop::GradStore;
use candle_nn::VarMap;
use tensorlog::{Number, Step, SummaryWriter, Tag};

use crate::elements::{Sink, lend};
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
        if !self.is_enabled() {
            return Ok(());
        }
        let tag = tag.into();
        if tensor.elem_count() != 1 {
            let problem = format_args!("the shape is {:?}; expected one element", tensor.dims());
            return Err(Error::invalid(tag.name(), problem));
        }
        lend(tag.name(), tensor, AsScalar(self, &tag, step.into()))
    }

    fn add_tensor_histogram<'t>(
        &self,
        tag: impl Into<Tag<'t>>,
        tensor: &Tensor,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        if !self.is_enabled() {
            return Ok(());
        }
        let tag = tag.into();
        lend(tag.name(), tensor, AsHistogram(self, &tag, step.into()))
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
        image.into().log(self, &tag.into(), step.into())
    }

    fn add_var_map<'a>(
        &self,
        vars: &VarMap,
        gradients: impl Into<Option<&'a GradStore>>,
        step: impl Into<Step>,
    ) -> Result<(), Error> {
        if !self.is_enabled() {
            return Ok(());
        }
        let (gradients, step) = (gradients.into(), step.into());
        // Sorted, so that the same model gives the same file. Cloning a variable shares its data.
        let map = vars.data().lock().unwrap_or_else(PoisonError::into_inner).clone();
        let mut outcome = Ok(());
        for (name, var) in BTreeMap::from_iter(map) {
            let gradient = gradients.and_then(|all| all.get(&var));
            for (group, tensor) in [("weights", Some(&*var)), ("gradients", gradient)] {
                let Some(tensor) = tensor else { continue };
                let logged = self.add_tensor_histogram(format!("{group}/{name}"), tensor, step);
                outcome = outcome.and(logged);
            }
        }
        outcome
    }
}

struct AsScalar<'a>(&'a SummaryWriter, &'a Tag<'a>, Step);

impl Sink for AsScalar<'_> {
    fn accept<T: Number>(self, elements: &[T]) -> Result<(), Error> {
        let Self(writer, tag, step) = self;
        Ok(writer.add_scalar(tag, elements[0], step)?)
    }
}

struct AsHistogram<'a>(&'a SummaryWriter, &'a Tag<'a>, Step);

impl Sink for AsHistogram<'_> {
    fn accept<T: Number>(self, elements: &[T]) -> Result<(), Error> {
        let Self(writer, tag, step) = self;
        Ok(writer.add_histogram(tag, elements, step)?)
    }
}
