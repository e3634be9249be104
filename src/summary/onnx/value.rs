//! The names, types and shapes of what flows between a model's nodes.

use std::fmt;

use super::limits::Budget;
use super::wire::{Field, for_each_field};
use crate::Result;

/// The members of `TensorProto.DataType`, in the order of their numbers.
const ELEMENT_TYPES: &str = "unknown float32 uint8 int8 uint16 int16 int32 int64 string bool \
    float16 float64 uint32 uint64 complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz \
    float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2 int2 float6e2m3 float6e3m2";

/// It is shown as its type and shape, as in `float32[batch, 128]`.
#[derive(Default)]
pub(super) struct Value<'a> {
    pub(super) name: &'a str,
    /// The type of a tensor's elements, or a word such as "sequence". Empty if the model omits it.
    pub(super) type_name: &'static str,
    pub(super) shape: Option<Vec<Dimension<'a>>>,
}

#[derive(Clone, Copy)]
pub(super) enum Dimension<'a> {
    Fixed(i64),
    Named(&'a str),
}

impl<'a> Value<'a> {
    pub(super) fn named(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }

    /// Reads a `ValueInfoProto`.
    pub(super) fn from_info(message: Field<'a>, budget: &mut Budget) -> Result<Self> {
        let mut value = Self::default();
        for_each_field(message.bytes()?, |number, field| {
            match number {
                1 => value.name = field.text()?,
                2 => value.read_type(field, budget)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(value)
    }

    /// Reads a `TensorProto`, and skips its elements.
    pub(super) fn from_tensor(message: Field<'a>, budget: &mut Budget) -> Result<Self> {
        let (mut value, mut shape) = (Self::default(), Vec::new());
        for_each_field(message.bytes()?, |number, field| {
            match number {
                1 => push_sizes(field, &mut shape, budget)?,
                2 => value.type_name = element_type(field)?,
                8 => value.name = field.text()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Self { shape: Some(shape), ..value })
    }

    /// Reads a `SparseTensorProto`. Its name and type are those of the list of its elements.
    pub(super) fn from_sparse_tensor(message: Field<'a>, budget: &mut Budget) -> Result<Self> {
        let (mut value, mut shape) = (Self::default(), Vec::new());
        for_each_field(message.bytes()?, |number, field| {
            match number {
                1 => value = Self::from_tensor(field, budget)?,
                3 => push_sizes(field, &mut shape, budget)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Self { shape: Some(shape), ..value })
    }

    /// Reads a `TypeProto`.
    pub(super) fn read_type(&mut self, message: Field<'a>, budget: &mut Budget) -> Result<()> {
        for_each_field(message.bytes()?, |number, field| {
            match number {
                1 | 8 => self.read_tensor_type(field, budget)?,
                4 => self.type_name = "sequence",
                5 => self.type_name = "map",
                7 => self.type_name = "opaque",
                9 => self.type_name = "optional",
                _ => {}
            }
            Ok(())
        })
    }

    fn read_tensor_type(&mut self, message: Field<'a>, budget: &mut Budget) -> Result<()> {
        for_each_field(message.bytes()?, |number, field| {
            match number {
                1 => self.type_name = element_type(field)?,
                2 => self.shape = Some(shape(field, budget)?),
                _ => {}
            }
            Ok(())
        })
    }
}

fn element_type(field: Field<'_>) -> Result<&'static str> {
    let index = usize::try_from(field.integer()?).unwrap_or(0);
    Ok(ELEMENT_TYPES.split(' ').nth(index).unwrap_or("unknown"))
}

fn push_sizes(field: Field<'_>, shape: &mut Vec<Dimension<'_>>, budget: &mut Budget) -> Result<()> {
    field.for_each_integer(|size| budget.push(shape, Dimension::Fixed(size)))
}

/// Reads a `TensorShapeProto`.
fn shape<'a>(message: Field<'a>, budget: &mut Budget) -> Result<Vec<Dimension<'a>>> {
    let mut shape = Vec::new();
    for_each_field(message.bytes()?, |number, field| match number {
        1 => budget.push(&mut shape, dimension(field)?),
        _ => Ok(()),
    })?;
    Ok(shape)
}

fn dimension(message: Field<'_>) -> Result<Dimension<'_>> {
    let mut dimension = Dimension::Named("?");
    for_each_field(message.bytes()?, |number, field| {
        match number {
            1 => dimension = Dimension::Fixed(field.integer()?),
            2 => dimension = Dimension::Named(field.text()?),
            _ => {}
        }
        Ok(())
    })?;
    Ok(dimension)
}

impl Dimension<'_> {
    /// TensorBoard takes -1 for a size that varies.
    pub(super) fn size(self) -> i64 {
        if let Self::Fixed(size) = self { size.max(-1) } else { -1 }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.type_name.is_empty() { "?" } else { self.type_name })?;
        let Some(shape) = &self.shape else { return Ok(()) };
        f.write_str("[")?;
        for (index, dimension) in shape.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            match dimension {
                Dimension::Fixed(size) => write!(f, "{size}")?,
                Dimension::Named(name) => f.write_str(name)?,
            }
        }
        f.write_str("]")
    }
}
