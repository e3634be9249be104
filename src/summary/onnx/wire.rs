//! The fields of a protobuf message, read in place.
//!
//! Generated code would copy each list before we could see how long it is, and some kinds of model
//! keep their weights in lists.

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::{Error, Result};

/// A field's value, without its key.
#[derive(Clone, Copy)]
pub(super) enum Field<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    /// A string, a message or a packed list.
    Bytes(&'a [u8]),
}

/// Calls `visit` with the number and the value of each field, in order.
pub(super) fn for_each_field<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(u32, Field<'a>) -> Result<()>,
) -> Result<()> {
    while !message.is_empty() {
        let (number, wire_type) = decode_key(&mut message).map_err(damaged)?;
        let field = match wire_type {
            WireType::Varint => Field::Varint(varint(&mut message)?),
            WireType::ThirtyTwoBit => Field::Fixed(take(&mut message, 4)?),
            WireType::SixtyFourBit => Field::Fixed(take(&mut message, 8)?),
            WireType::LengthDelimited => {
                let len = varint(&mut message)?;
                Field::Bytes(take(&mut message, len)?)
            }
            WireType::StartGroup | WireType::EndGroup => return Err(wrong_type()),
        };
        visit(number, field)?;
    }
    Ok(())
}

impl<'a> Field<'a> {
    pub(super) fn bytes(self) -> Result<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(wrong_type()) }
    }

    pub(super) fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged("a name is not UTF-8"))
    }

    pub(super) fn integer(self) -> Result<i64> {
        if let Self::Varint(value) = self { Ok(value as i64) } else { Err(wrong_type()) }
    }

    /// Visits one element of a repeated field, or all of them if the field is packed.
    pub(super) fn for_each_integer(self, mut visit: impl FnMut(i64) -> Result<()>) -> Result<()> {
        let Self::Bytes(mut packed) = self else { return visit(self.integer()?) };
        while !packed.is_empty() {
            visit(varint(&mut packed)? as i64)?;
        }
        Ok(())
    }

    /// One element of a repeated field, or all of them if the field is packed.
    pub(super) fn floats(self) -> Result<impl Iterator<Item = f32>> {
        let (Self::Fixed(bytes) | Self::Bytes(bytes)) = self else { return Err(wrong_type()) };
        let (floats, []) = bytes.as_chunks() else { return Err(wrong_type()) };
        Ok(floats.iter().map(|&bytes| f32::from_le_bytes(bytes)))
    }
}

fn varint(input: &mut &[u8]) -> Result<u64> {
    decode_varint(input).map_err(damaged)
}

fn take<'a>(input: &mut &'a [u8], len: u64) -> Result<&'a [u8]> {
    let left = input.len();
    let taken = usize::try_from(len).ok().and_then(|len| input.split_off(..len));
    taken.ok_or_else(|| damaged(format_args!("a field has {len} bytes, but only {left} are left")))
}

fn wrong_type() -> Error {
    damaged("a field has the wrong type")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("the ONNX model is damaged, or is another kind of file: {cause}"))
}
