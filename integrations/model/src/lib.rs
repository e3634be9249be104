//! The code that `tensorlog-burn`, `tensorlog-candle` and `tensorlog-tch` share.
//!
//! Each of them implements [`Tensor`] and lists a model's parameters. This crate decides the tags,
//! the order and the totals. Its API is for those crates only, and may change in any release.

mod model;
mod table;
mod tensor;

pub use model::{Model, Parameter};
pub use tensor::{Reduction, Sink, Tensor, add_histogram, watch};
