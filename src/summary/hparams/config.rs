//! Flattens any `Serialize` value into hyperparameters.
//!
//! It goes through serde's own data model, since JSON would turn an infinity into null.

use std::collections::BTreeMap;

use serde_value::Value;

use super::HParam;
use crate::error::{Quoted, ensure};
use crate::{Error, Result};

pub(super) fn flatten(
    config: &(impl serde::Serialize + ?Sized),
) -> Result<BTreeMap<String, HParam>> {
    let value = serde_value::to_value(config)
        .map_err(|error| Error::invalid(format_args!("cannot serialize the config: {error}")))?;
    let Value::Map(fields) = unwrapped(value) else {
        return Err(Error::invalid("the config has no named fields; expected a struct or a map"));
    };
    let mut flat = BTreeMap::new();
    add_fields("", fields, &mut flat)?;
    Ok(flat)
}

fn add_fields(
    prefix: &str,
    fields: BTreeMap<Value, Value>,
    flat: &mut BTreeMap<String, HParam>,
) -> Result<()> {
    for (key, value) in fields {
        let name = format!("{prefix}{}", key_text(key));
        match unwrapped(value) {
            Value::Map(fields) if !fields.is_empty() => {
                add_fields(&format!("{name}."), fields, flat)?
            }
            value => {
                ensure!(
                    !flat.contains_key(&name),
                    "two fields of the config flatten to {}",
                    Quoted(&name)
                );
                flat.insert(name, hparam(value));
            }
        }
    }
    Ok(())
}

fn unwrapped(value: Value) -> Value {
    match value {
        Value::Newtype(inner) | Value::Option(Some(inner)) => unwrapped(*inner),
        other => other,
    }
}

fn key_text(key: Value) -> String {
    match unwrapped(key) {
        Value::String(text) => text,
        other => hparam(other).nested(),
    }
}

fn hparam(value: Value) -> HParam {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::U8(number) => number.into(),
        Value::U16(number) => number.into(),
        Value::U32(number) => number.into(),
        Value::U64(number) => number.into(),
        Value::I8(number) => number.into(),
        Value::I16(number) => number.into(),
        Value::I32(number) => number.into(),
        Value::I64(number) => number.into(),
        Value::F32(number) => number.into(),
        Value::F64(number) => number.into(),
        Value::Char(letter) => letter.to_string().into(),
        Value::String(text) => text.into(),
        Value::Bytes(bytes) => bytes.into(),
        Value::Unit | Value::Option(None) => None::<bool>.into(),
        Value::Newtype(inner) | Value::Option(Some(inner)) => hparam(*inner),
        Value::Seq(items) => HParam::list(items.into_iter().map(hparam)),
        Value::Map(fields) => {
            let field = |(key, value)| format!("{}: {}", key_text(key), hparam(value).nested());
            HParam::unquoted(format!(
                "{{{}}}",
                fields.into_iter().map(field).collect::<Vec<_>>().join(", ")
            ))
        }
    }
}
