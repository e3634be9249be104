//! Arrays of any rank, from either way of storing their elements.

use std::fmt;

use super::decode::Malformed;
use crate::proto::{DataType, TensorProto};

/// A list of numbers may stop early, which repeats its last one. The shape is only a claim, so
/// that is honoured up to this many elements.
const MAX_PADDED_LEN: usize = 4096;

/// An array of numbers or byte strings, in row-major order.
///
/// ```
/// use tensorlog::read::{DType, Run, Value};
/// use tensorlog::{PrCurve, SummaryWriter};
/// # let dir = tempfile::tempdir()?;
/// SummaryWriter::new(&dir)?.add_pr_curve("pr", PrCurve::new(&[true, false], &[0.9, 0.2]), 0)?;
///
/// let event = Run::open(&dir)?.events().next().unwrap()?;
/// let Value::Tensor(tensor) = event.value() else { panic!("not a tensor") };
/// assert_eq!((tensor.dtype(), tensor.shape()[0]), (DType::F32, 6));
/// assert_eq!(tensor.to_f64().unwrap()[0], 1.0);
/// assert_eq!(tensor.bytes().unwrap()[..4], 1f32.to_le_bytes());
/// assert_eq!(tensor.strings(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor(Box<Parts>);

/// Boxed to keep every event small. One of `bytes` and `strings` fills the shape; the other is empty.
#[derive(Clone, PartialEq, Eq)]
struct Parts {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Vec<u8>,
    strings: Vec<Vec<u8>>,
}

impl Tensor {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The size of each dimension. A single element has none.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The exact elements, packed and little-endian, unless they are strings.
    pub fn bytes(&self) -> Option<&[u8]> {
        (self.dtype() != DType::String).then_some(&self.0.bytes)
    }

    /// The elements, if they are strings. They need not be UTF-8.
    pub fn strings(&self) -> Option<&[Vec<u8>]> {
        (self.dtype() == DType::String).then_some(&self.0.strings)
    }

    /// The elements, if they are real numbers or booleans. Integers beyond 2^53 are rounded.
    pub fn to_f64(&self) -> Option<Vec<f64>> {
        Some(match self.dtype() {
            DType::F16 => self.widen(|bytes| f16_to_f64(u16::from_le_bytes(bytes))),
            DType::BF16 => self.widen(|[low, high]| f32::from_le_bytes([0, 0, low, high])),
            DType::F32 => self.widen(f32::from_le_bytes),
            DType::F64 => self.widen(f64::from_le_bytes),
            DType::I8 => self.widen(i8::from_le_bytes),
            DType::I16 => self.widen(i16::from_le_bytes),
            DType::I32 => self.widen(i32::from_le_bytes),
            DType::I64 => self.widen(|bytes| i64::from_le_bytes(bytes) as f64),
            DType::U8 | DType::Bool => self.widen(u8::from_le_bytes),
            DType::U16 => self.widen(u16::from_le_bytes),
            DType::U32 => self.widen(u32::from_le_bytes),
            DType::U64 => self.widen(|bytes| u64::from_le_bytes(bytes) as f64),
            DType::Complex64 | DType::Complex128 | DType::String => return None,
        })
    }

    fn widen<const N: usize, T: Into<f64>>(&self, element: impl Fn([u8; N]) -> T) -> Vec<f64> {
        self.0.bytes.as_chunks().0.iter().map(|bytes| element(*bytes).into()).collect()
    }

    /// `None` if the type of the elements is not a `DType`.
    pub(super) fn from_proto(stored: &TensorProto) -> Result<Option<Self>, Malformed> {
        let Some((dtype, width, listed)) = listed_elements(stored) else { return Ok(None) };
        let (shape, len) = shape_and_len(stored).ok_or("a tensor has an impossible shape")?;
        let (mut bytes, mut strings) = (listed, Vec::new());
        let fills_shape = if dtype == DType::String {
            strings.clone_from(&stored.string_val);
            strings.len() == len
        } else {
            if !stored.tensor_content.is_empty() {
                bytes.clone_from(&stored.tensor_content);
            } else if bytes.len() >= width && len <= MAX_PADDED_LEN {
                while bytes.len() < len * width {
                    bytes.extend_from_within(bytes.len() - width..);
                }
            }
            len.checked_mul(width) == Some(bytes.len())
        };
        if !fills_shape {
            let found = strings.len() + bytes.len() / width;
            return Err(format!("a tensor has {found} elements where its shape needs {len}"));
        }
        Ok(Some(Self(Box::new(Parts { dtype, shape, bytes, strings }))))
    }
}

fn shape_and_len(stored: &TensorProto) -> Option<(Vec<usize>, usize)> {
    let dims = stored.tensor_shape.iter().flat_map(|shape| &shape.dim);
    let shape: Vec<usize> = dims.map(|dim| dim.size.try_into().ok()).collect::<Option<_>>()?;
    let len = shape.iter().try_fold(1usize, |len, size| len.checked_mul(*size))?;
    Some((shape, len))
}

/// The type, the bytes in one element, and the numbers in the list for that type, packed.
fn listed_elements(stored: &TensorProto) -> Option<(DType, usize, Vec<u8>)> {
    fn pack<T: Copy, const N: usize>(list: &[T], bytes: impl Fn(T) -> [u8; N]) -> Vec<u8> {
        list.iter().flat_map(|number| bytes(*number)).collect()
    }
    let low_8 = |number: i32| [number as u8];
    let low_16 = |number: i32| (number as u16).to_le_bytes();
    Some(match stored.dtype() {
        DataType::DtHalf => (DType::F16, 2, pack(&stored.half_val, low_16)),
        DataType::DtBfloat16 => (DType::BF16, 2, pack(&stored.half_val, low_16)),
        DataType::DtFloat => (DType::F32, 4, pack(&stored.float_val, f32::to_le_bytes)),
        DataType::DtDouble => (DType::F64, 8, pack(&stored.double_val, f64::to_le_bytes)),
        DataType::DtInt8 => (DType::I8, 1, pack(&stored.int_val, low_8)),
        DataType::DtInt16 => (DType::I16, 2, pack(&stored.int_val, low_16)),
        DataType::DtInt32 => (DType::I32, 4, pack(&stored.int_val, i32::to_le_bytes)),
        DataType::DtInt64 => (DType::I64, 8, pack(&stored.int64_val, i64::to_le_bytes)),
        DataType::DtUint8 => (DType::U8, 1, pack(&stored.int_val, low_8)),
        DataType::DtUint16 => (DType::U16, 2, pack(&stored.int_val, low_16)),
        DataType::DtUint32 => (DType::U32, 4, pack(&stored.uint32_val, u32::to_le_bytes)),
        DataType::DtUint64 => (DType::U64, 8, pack(&stored.uint64_val, u64::to_le_bytes)),
        DataType::DtBool => (DType::Bool, 1, pack(&stored.bool_val, |flag| [u8::from(flag)])),
        DataType::DtComplex64 => {
            (DType::Complex64, 8, pack(&stored.scomplex_val, f32::to_le_bytes))
        }
        DataType::DtComplex128 => {
            (DType::Complex128, 16, pack(&stored.dcomplex_val, f64::to_le_bytes))
        }
        DataType::DtString => (DType::String, 1, Vec::new()),
        DataType::DtInvalid => return None,
    })
}

/// Written out because the `half` crate is optional.
fn f16_to_f64(bits: u16) -> f64 {
    let (exponent, fraction) = ((bits >> 10) & 0x1f, f64::from(bits & 0x3ff));
    let units = match exponent {
        0 => fraction,
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        _ => (1024.0 + fraction) * f64::from(1 << (exponent - 1)),
    };
    let magnitude = units / f64::from(1 << 24);
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.dtype(), self.shape())
    }
}

/// The type of a [`Tensor`]'s elements. It displays as its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "most are named after Rust's own types")]
pub enum DType {
    F16,
    BF16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    /// One byte each.
    Bool,
    /// A real and an imaginary `f32`.
    Complex64,
    /// A real and an imaginary `f64`.
    Complex128,
    /// Byte strings of any length.
    String,
}

impl DType {
    /// Fingerprints depend on these.
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name())
    }
}
