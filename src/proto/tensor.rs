//! Makes and measures tensors, in which most kinds of data are stored.

use super::summary::{Value, value};
use super::tensor_shape_proto::Dim;
use super::{DataType, SummaryMetadata, TensorProto, TensorShapeProto};

impl TensorShapeProto {
    pub(crate) fn new(sizes: impl IntoIterator<Item = i64>) -> Self {
        let dim = sizes.into_iter().map(|size| Dim { size, name: String::new() }).collect();
        Self { dim, unknown_rank: false }
    }
}

impl TensorProto {
    /// From the elements' little-endian bytes.
    pub(crate) fn packed(dtype: DataType, shape: &[usize], tensor_content: Vec<u8>) -> Self {
        let tensor_shape = Some(TensorShapeProto::new(shape.iter().map(|&size| size as i64)));
        Self { dtype: dtype.into(), tensor_shape, tensor_content, ..Self::default() }
    }

    pub(crate) fn floats(shape: &[usize], values: impl IntoIterator<Item = f32>) -> Self {
        Self::packed(
            DataType::DtFloat,
            shape,
            values.into_iter().flat_map(f32::to_le_bytes).collect(),
        )
    }

    pub(crate) fn strings(shape: &[usize], string_val: Vec<Vec<u8>>) -> Self {
        Self { string_val, ..Self::packed(DataType::DtString, shape, Vec::new()) }
    }

    /// Every value carries its metadata, so that any file of a run can be read without the others.
    pub(crate) fn for_plugin(self, plugin: &str, content: Vec<u8>) -> Value {
        let metadata = Some(SummaryMetadata::new(plugin, content));
        Value { metadata, ..Value::plain(value::Value::Tensor(Box::new(self))) }
    }

    /// The shape and its number of elements. `None` if a size is negative, or they overflow.
    pub(crate) fn shape_and_len(&self) -> Option<(Vec<usize>, usize)> {
        let dims = self.tensor_shape.iter().flat_map(|shape| &shape.dim);
        let shape: Vec<usize> = dims.map(|dim| dim.size.try_into().ok()).collect::<Option<_>>()?;
        let len = shape.iter().try_fold(1usize, |len, size| len.checked_mul(*size))?;
        Some((shape, len))
    }
}

impl DataType {
    /// The bytes in one packed element. Strings cannot be packed.
    pub(crate) fn width(self) -> Option<usize> {
        match self {
            Self::DtInt8 | Self::DtUint8 | Self::DtBool => Some(1),
            Self::DtInt16 | Self::DtUint16 | Self::DtHalf | Self::DtBfloat16 => Some(2),
            Self::DtInt32 | Self::DtUint32 | Self::DtFloat => Some(4),
            Self::DtInt64 | Self::DtUint64 | Self::DtDouble | Self::DtComplex64 => Some(8),
            Self::DtComplex128 => Some(16),
            Self::DtString | Self::DtInvalid => None,
        }
    }
}
