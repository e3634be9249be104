//! Lends a tensor's elements as a slice of their own type.

use candle_core::{CpuStorage, DType, Device, Storage, Tensor};
use tensorlog::Number;

use crate::Error;

/// What to do with the elements. A closure cannot be generic over their type.
pub(crate) trait Sink {
    fn accept<T: Number>(self, elements: &[T]) -> Result<(), Error>;
}

/// Gives `sink` the elements in row-major order, in place if they are contiguous on the CPU.
pub(crate) fn lend(tag: &str, tensor: &Tensor, sink: impl Sink) -> Result<(), Error> {
    let dtype = tensor.dtype();
    let unsupported = || {
        let problem = format_args!("the type is {dtype:?}; expected one that candle can convert");
        Error::invalid(tag, problem)
    };
    // candle only stores these, and has no arithmetic for them.
    if matches!(dtype, DType::F4 | DType::F6E2M3 | DType::F6E3M2 | DType::F8E8M0) {
        return Err(unsupported());
    }
    // An empty view may start beyond the end of its storage.
    if tensor.elem_count() == 0 {
        return sink.accept::<f32>(&[]);
    }

    let tensor = contiguous_on_cpu(tensor).map_err(|error| Error::read(tag, error))?;
    let (storage, layout) = tensor.storage_and_layout();
    let range = layout.start_offset()..layout.start_offset() + tensor.elem_count();
    match &*storage {
        Storage::Cpu(CpuStorage::F16(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::BF16(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::F32(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::F64(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::U8(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::U32(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::I16(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::I32(all)) => sink.accept(&all[range]),
        Storage::Cpu(CpuStorage::I64(all)) => sink.accept(&all[range]),
        _ => Err(unsupported()),
    }
}

/// Each step shares the storage when it has nothing to change.
fn contiguous_on_cpu(tensor: &Tensor) -> candle_core::Result<Tensor> {
    let tensor = if tensor.device().is_cpu() {
        tensor.contiguous()?
    } else {
        // `to_device` alone would fetch all the storage behind a small view.
        tensor.force_contiguous()?.to_device(&Device::Cpu)?
    };
    // The writer has no 8-bit floats.
    if tensor.dtype() == DType::F8E4M3 { tensor.to_dtype(DType::F32) } else { Ok(tensor) }
}
