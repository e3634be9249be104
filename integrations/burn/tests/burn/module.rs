//! Histograms of parameters and gradients.

use burn::module::{Param, ParamId};
use burn::nn::{Linear, LinearConfig};
use burn::optim::GradientsParams;
use burn::prelude::*;
use burn::tensor::FloatDType;
use tensorlog::{ErrorKind, SummaryWriter};
use tensorlog_burn::BurnWriterExt;

use crate::events::assert_histograms;

#[derive(Module, Debug)]
struct Network {
    layers: Vec<Linear>,
    scale: Param<Tensor<1>>,
}

#[derive(Module, Debug)]
struct Single {
    values: Param<Tensor<1>>,
}

impl Single {
    fn new(values: Tensor<1>) -> Self {
        Self { values: Param::initialized(ParamId::new(), values) }
    }
}

#[test]
fn weights_and_gradients_are_named_by_their_paths() {
    let device = Device::flex().autodiff();
    let layer = Linear {
        weight: Param::from_data([[1.0], [2.0]], &device),
        bias: Some(Param::from_data([3.0], &device)),
    };
    let frozen = Param::from_data([4.0], &device).no_grad();
    let network = Network { layers: vec![layer], scale: frozen };
    let output = network.layers[0].forward(Tensor::<2>::from_data([[5.0, -6.0]], &device));
    let loss = output.sum() * network.scale.val();
    let gradients = GradientsParams::from_grads(loss.backward(), &network);

    let dir = tempfile::tempdir().unwrap();
    SummaryWriter::new(&dir).unwrap().add_module(&network, &gradients, 7).unwrap();
    assert_histograms(
        &dir,
        &[
            ("weights/layers.0.weight", &[1.0, 2.0]),
            ("gradients/layers.0.weight", &[20.0, -24.0]),
            ("weights/layers.0.bias", &[3.0]),
            ("gradients/layers.0.bias", &[4.0]),
            ("weights/scale", &[4.0]),
        ],
    );
}

#[test]
fn every_float_type_is_read() {
    let values = Tensor::<1>::from_data([-1.5, 2.0, 64.0], &Device::flex());
    for dtype in [FloatDType::F16, FloatDType::BF16, FloatDType::F32, FloatDType::F64] {
        let model = Single::new(values.clone().cast(dtype));
        let dir = tempfile::tempdir().unwrap();
        SummaryWriter::new(&dir).unwrap().add_module(&model, None, 1).unwrap();
        assert_histograms(&dir, &[("weights/values", &[-1.5, 2.0, 64.0])]);
    }
}

#[test]
fn quantized_weights_are_logged_as_the_values_they_stand_for() {
    let device = Device::flex();
    let values = Tensor::<1>::from_data([-1.5, 0.25, 0.5], &device);
    let quantized = values.quantize_dynamic(&device.settings().quantization.scheme);
    let expected: Vec<f64> = quantized.clone().dequantize().into_data().iter().collect();

    let dir = tempfile::tempdir().unwrap();
    SummaryWriter::new(&dir).unwrap().add_module(&Single::new(quantized), None, 1).unwrap();
    assert_histograms(&dir, &[("weights/values", &expected)]);
}

#[test]
fn a_diverged_model_is_still_logged() {
    let model = Single::new(Tensor::from_data([f32::NAN, 1.0, f32::INFINITY], &Device::flex()));
    let dir = tempfile::tempdir().unwrap();
    SummaryWriter::new(&dir).unwrap().add_module(&model, None, 1).unwrap();
    assert_histograms(&dir, &[("weights/values", &[1.0])]);
}

#[test]
fn a_disabled_writer_reads_no_tensor() {
    // Burn makes a parameter's tensor when it is first read.
    let model = LinearConfig::new(4, 2).init(&Device::flex());
    SummaryWriter::disabled().add_module(&model, None, 1).unwrap();
    assert!(!model.weight.is_initialized());

    let dir = tempfile::tempdir().unwrap();
    SummaryWriter::new(&dir).unwrap().add_module(&model, None, 1).unwrap();
    assert!(model.weight.is_initialized());
}

#[test]
fn the_writers_error_is_returned() {
    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    writer.close().unwrap();
    let model = LinearConfig::new(4, 2).init(&Device::flex());
    assert_eq!(writer.add_module(&model, None, 1).unwrap_err().kind(), ErrorKind::Closed);
}
