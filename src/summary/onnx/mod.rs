//! An ONNX model's structure, for the Graphs dashboard. Its weights are never read or copied.

mod convert;
mod limits;
mod model;
mod names;
#[cfg(test)]
mod tests;
mod value;
mod wire;

use crate::Result;
use crate::draft::{Content, Draft};

pub(crate) fn draft(model: &[u8]) -> Result<Draft> {
    let mut budget = limits::Budget::default();
    let model = model::read(model, &mut budget)?;
    let graph_def = convert::graph_def(&model, budget)?;
    Ok(Draft::ready(graph_def.capacity(), Content::Graph(graph_def)))
}
