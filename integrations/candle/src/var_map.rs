//! Lists the variables of a `VarMap`.

use std::collections::HashSet;
use std::sync::PoisonError;

use candle_core::Var;
use candle_core::backprop::GradStore;
use candle_nn::VarMap;
use tensorlog_model::Parameter;

use crate::elements::Elements;

/// The variables in the order in which they were made, which is usually that of the forward pass.
pub(crate) fn parameters(vars: &VarMap, gradients: Option<&GradStore>) -> Vec<Parameter<Elements>> {
    // Cloning a variable shares its data.
    let mut vars =
        Vec::from_iter(vars.data().lock().unwrap_or_else(PoisonError::into_inner).clone());
    vars.sort_by_cached_key(|(name, var)| (serial_number(var), name.clone()));
    let mut seen = HashSet::new();
    let parameter = |(name, var): (String, Var)| Parameter {
        name,
        weights: Elements::of(&var),
        gradient: gradients.and_then(|all| all.get(&var)).map(Elements::of),
        is_tied: !seen.insert(var.id()),
    };
    vars.into_iter().map(parameter).collect()
}

/// A `VarMap` keeps no order. candle numbers tensors as it makes them, but only prints the number.
fn serial_number(var: &Var) -> Option<u64> {
    format!("{:?}", var.id()).trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()
}
