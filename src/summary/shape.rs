//! Shapes, and the tensors that most kinds of data travel in.

use crate::error::ensure;
use crate::proto::summary::{Value, value};
use crate::proto::tensor_shape_proto::Dim;
use crate::proto::{DataType, SummaryMetadata, TensorProto, TensorShapeProto};
use crate::{Error, Result};

/// The number of elements in a shape.
pub(super) fn size(shape: &[usize]) -> Result<usize> {
    // Zeros count as ones here, so that one zero cannot hide other dimensions that overflow.
    let bound =
        shape.iter().try_fold(1_isize, |size, &dim| size.checked_mul(dim.max(1).try_into().ok()?));
    bound.ok_or_else(|| Error::invalid(format_args!("the shape {shape:?} is too large")))?;
    Ok(shape.iter().product())
}

pub(super) fn check_len(len: usize, shape: &[usize]) -> Result<()> {
    let size = size(shape)?;
    ensure!(len == size, "there are {len} values; expected {size} for the shape {shape:?}");
    Ok(())
}

impl TensorShapeProto {
    pub(super) fn new(sizes: impl IntoIterator<Item = i64>) -> Self {
        let dim = sizes.into_iter().map(|size| Dim { size, name: String::new() }).collect();
        Self { dim, unknown_rank: false }
    }
}

impl TensorProto {
    /// From the elements' little-endian bytes.
    pub(super) fn packed(dtype: DataType, shape: &[usize], tensor_content: Vec<u8>) -> Self {
        let tensor_shape = Some(TensorShapeProto::new(shape.iter().map(|&size| size as i64)));
        Self { dtype: dtype.into(), tensor_shape, tensor_content, ..Self::default() }
    }

    pub(super) fn floats(shape: &[usize], values: impl IntoIterator<Item = f32>) -> Self {
        Self::packed(
            DataType::DtFloat,
            shape,
            values.into_iter().flat_map(f32::to_le_bytes).collect(),
        )
    }

    pub(super) fn strings(shape: &[usize], string_val: Vec<Vec<u8>>) -> Self {
        Self { string_val, ..Self::packed(DataType::DtString, shape, Vec::new()) }
    }

    /// Every value carries its metadata, so that any file of a run can be read without the others.
    pub(super) fn for_plugin(self, plugin: &str, content: Vec<u8>) -> Value {
        let metadata = Some(SummaryMetadata::new(plugin, content));
        Value { metadata, ..Value::plain(value::Value::Tensor(Box::new(self))) }
    }
}
