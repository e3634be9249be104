//! Any array, for a plugin of the user's or for reading back.

use super::{encoded, shape};
use crate::draft::{Draft, check_event_bytes};
use crate::error::ensure;
use crate::number::{Class, Numbers};
use crate::proto::{DataType, TensorProto};
use crate::{Error, Number, Result};

/// TensorBoard reads tensors with NumPy, and every version of that allows this many dimensions.
const MAX_RANK: usize = 32;

/// An array of any shape, for [`add_tensor`](crate::SummaryWriter::add_tensor).
///
/// `f32`, `f64`, `u8`, `i32` and `bool` keep their type. Halves become `f32`, smaller integers
/// `i32`, and larger ones `i64`.
///
/// ```
/// use tensorlog::{SummaryWriter, Tensor};
/// # let dir = tempfile::tempdir()?;
/// let writer = SummaryWriter::new(&dir)?;
///
/// writer.add_tensor("confusion", Tensor::new(&[50_u64, 3, 1, 46], [2, 2]), 1)?;
/// writer.add_tensor("names", Tensor::strings(&["cat", "dog"], [2]).plugin("text", b""), 1)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tensor<'a> {
    elements: Elements<'a>,
    shape: Vec<usize>,
    plugin: (&'a str, &'a [u8]),
}

#[derive(Clone, Debug)]
enum Elements<'a> {
    Numbers(Numbers<'a>),
    Strings(Vec<&'a [u8]>),
}

impl<'a> Tensor<'a> {
    /// Numbers in row-major order. An empty shape means a single number.
    pub fn new(values: &'a [impl Number], shape: impl AsRef<[usize]>) -> Self {
        Self::of(Elements::Numbers(Numbers::new(values)), shape.as_ref())
    }

    /// Strings of text or of any bytes, in row-major order.
    pub fn strings(values: &'a [impl AsRef<[u8]>], shape: impl AsRef<[usize]>) -> Self {
        Self::of(Elements::Strings(values.iter().map(AsRef::as_ref).collect()), shape.as_ref())
    }

    fn of(elements: Elements<'a>, shape: &[usize]) -> Self {
        Self { elements, shape: shape.to_vec(), plugin: ("tensors", &[]) }
    }

    /// The TensorBoard plugin that the tensor is for, and that plugin's encoded metadata.
    ///
    /// The default is `tensors`, which no stock dashboard shows. A tensor for a stock dashboard must
    /// have the type and shape that it expects.
    pub fn plugin(self, name: &'a str, content: &'a [u8]) -> Self {
        Self { plugin: (name, content), ..self }
    }

    pub(crate) fn draft(self) -> Result<Draft> {
        let Self { elements, shape, plugin: (plugin, content) } = self;
        ensure!(
            shape.len() <= MAX_RANK,
            "the shape has {} dimensions; expected at most {MAX_RANK}",
            shape.len()
        );
        ensure!(!plugin.is_empty(), "the plugin's name is empty");
        let tensor = match elements {
            Elements::Numbers(numbers) => {
                shape::check_len(numbers.len(), &shape)?;
                let (dtype, bytes) = pack(&numbers)?;
                TensorProto::packed(dtype, &shape, bytes)
            }
            Elements::Strings(strings) => {
                shape::check_len(strings.len(), &shape)?;
                check_event_bytes(
                    strings.iter().fold(0, |sum, string| string.len().saturating_add(sum)),
                )?;
                TensorProto::strings(&shape, strings.into_iter().map(<[u8]>::to_vec).collect())
            }
        };
        let value = tensor.for_plugin(plugin, content.to_vec());
        encoded::check_value(&value)?;
        Draft::values(vec![value])
    }
}

fn pack(numbers: &Numbers<'_>) -> Result<(DataType, Vec<u8>)> {
    let (dtype, width) = match numbers.class() {
        Class::Bool => (DataType::DtBool, 1),
        Class::U8 => (DataType::DtUint8, 1),
        Class::SmallInteger | Class::I16 | Class::I32 => (DataType::DtInt32, 4),
        Class::LargeInteger => (DataType::DtInt64, 8),
        Class::F32 => (DataType::DtFloat, 4),
        Class::F64 => (DataType::DtDouble, 8),
    };
    check_event_bytes(numbers.len().saturating_mul(width))?;
    let mut bytes = Vec::with_capacity(numbers.len() * width);
    match dtype {
        DataType::DtFloat => {
            numbers.f32_chunks(|chunk| bytes.extend(chunk.iter().flat_map(|x| x.to_le_bytes())))
        }
        DataType::DtDouble => {
            numbers.f64_chunks(|chunk| bytes.extend(chunk.iter().flat_map(|x| x.to_le_bytes())))
        }
        _ => {
            for (index, integer) in numbers.integers().enumerate() {
                let too_large =
                    || Error::invalid(format_args!("value {index} does not fit an i64"));
                bytes.extend_from_slice(&integer.ok_or_else(too_large)?.to_le_bytes()[..width]);
            }
        }
    }
    Ok((dtype, bytes))
}
