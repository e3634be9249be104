//! Histograms of a module's parameters.

use burn_core::module::{Module, ModuleVisitor, Param};
use burn_core::tensor::{DType, Element, Tensor, TensorData, bf16, f16};
use burn_optim::GradientsParams;
use tensorlog::{Number, Step, SummaryWriter};

use crate::Error;

/// Teaches [`SummaryWriter`] to log Burn's modules. The trait is sealed.
pub trait BurnWriterExt: Sealed {
    /// Logs a histogram of each float parameter of `module`, and of its gradient if it has one.
    ///
    /// The tags are `weights/<path>` and `gradients/<path>`, with a path such as
    /// `layers.0.bias`. Pass `None` for the weights alone. Running statistics count as weights.
    ///
    /// Each tensor is read from its device during the call, so log every so many steps. A
    /// disabled writer reads nothing.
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
        if !self.is_enabled() {
            return Ok(());
        }
        let (gradients, step) = (gradients.into(), step.into());
        let mut visitor = Visitor { writer: self, gradients, step, path: Vec::new(), error: None };
        module.visit(&mut visitor);
        visitor.error.map_or(Ok(()), Err)
    }
}

struct Visitor<'a> {
    writer: &'a SummaryWriter,
    gradients: Option<&'a GradientsParams>,
    step: Step,
    /// The fields that lead to the parameter being visited.
    path: Vec<String>,
    error: Option<Error>,
}

impl ModuleVisitor for Visitor<'_> {
    fn enter_module(&mut self, name: &str, _container_type: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container_type: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.add("weights", param.val());
        if let Some(gradient) = self.gradients.and_then(|all| all.get::<D>(param.id)) {
            self.add("gradients", gradient);
        }
    }
}

impl Visitor<'_> {
    fn add<const D: usize>(&mut self, group: &str, tensor: Tensor<D>) {
        let tag = format!("{group}/{}", self.path.join("."));
        let is_quantized = matches!(tensor.dtype(), DType::QFloat(_));
        let tensor = if is_quantized { tensor.dequantize() } else { tensor };
        let data = tensor.try_into_data().map_err(|error| Error::read(&tag, error));
        if let Err(error) = data.and_then(|data| self.add_data(&tag, &data)) {
            self.error.get_or_insert(error);
        }
    }

    fn add_data(&self, tag: &str, data: &TensorData) -> Result<(), Error> {
        match data.dtype() {
            DType::F16 => self.add_values::<f16>(tag, data),
            DType::BF16 => self.add_values::<bf16>(tag, data),
            DType::F64 => self.add_values::<f64>(tag, data),
            // `Flex32` is stored as `f32` too.
            _ => self.add_values::<f32>(tag, data),
        }
    }

    fn add_values<T: Element + Number>(&self, tag: &str, data: &TensorData) -> Result<(), Error> {
        let values = data.as_slice::<T>().map_err(|error| Error::read(tag, error))?;
        Ok(self.writer.add_histogram(tag, values, self.step)?)
    }
}
