//! A run's hyperparameters, under the names that the program gave them.

use std::collections::BTreeMap;

use super::value::Kind;
use super::{SessionStartInfo, Value};
use crate::tensorboard::TEXT_COLUMN_SUFFIX;

impl SessionStartInfo {
    /// Moves the value of a column such as `clip (as text)` back to `clip`, if that name is free.
    pub(crate) fn into_named_hparams(self) -> BTreeMap<String, Value> {
        let (moved, mut named): (BTreeMap<_, _>, _) = self
            .hparams
            .into_iter()
            .partition(|(column, value)| column.ends_with(TEXT_COLUMN_SUFFIX) && stands_in(value));
        for (column, value) in moved {
            let name = &column[..column.len() - TEXT_COLUMN_SUFFIX.len()];
            named.insert(if named.contains_key(name) { column } else { name.to_owned() }, value);
        }
        named
    }
}

/// Whether it is text in place of a number. With any other value, the name is the user's own.
fn stands_in(value: &Value) -> bool {
    let Some(Kind::StringValue(text)) = &value.kind else { return false };
    text == "None" || text.parse::<f64>().is_ok()
}
