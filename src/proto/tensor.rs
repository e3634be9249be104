//! How a tensor's shape and type give its size, for the writer and the reader alike.

use super::{DataType, TensorProto};

impl TensorProto {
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
