//! Lists the variables of a `VarStore`.

use std::collections::{HashMap, HashSet};
use std::ffi::c_void;

use tch::Tensor;
use tch::nn::VarStore;
use tensorlog_model::Parameter;

use crate::elements::Elements;

/// The trainable variables in the order in which they were made, and then the others by name.
pub(crate) fn parameters(vars: &VarStore) -> Vec<Parameter<Elements>> {
    // A store keeps its names in no order, and its order with no names. Their addresses link them.
    let trainable = vars.trainable_variables();
    let places: HashMap<_, _> = trainable.iter().filter_map(address).zip(0_usize..).collect();
    let place = |tensor: &Tensor| places.get(&address(tensor)?).copied();
    let mut named = Vec::from_iter(vars.variables());
    named.sort_by_cached_key(|(name, tensor)| (place(tensor).unwrap_or(usize::MAX), name.clone()));

    let mut seen = HashSet::new();
    let parameter = |(name, tensor): (String, Tensor)| Parameter {
        name,
        weights: Elements::of(&tensor),
        gradient: Some(tensor.grad()).filter(Tensor::defined).as_ref().map(Elements::of),
        is_tied: address(&tensor).is_some_and(|address| !seen.insert((address, tensor.numel()))),
    };
    named.into_iter().map(parameter).collect()
}

/// Where a tensor's data starts. tch panics if it is asked that of a tensor without one array.
fn address(tensor: &Tensor) -> Option<*mut c_void> {
    let has_array = tensor.defined() && !tensor.is_sparse() && !tensor.is_mkldnn();
    has_array.then(|| tensor.data_ptr()).filter(|address| !address.is_null())
}
