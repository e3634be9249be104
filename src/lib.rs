//! Logs training runs for TensorBoard.

mod draft;
mod error;
mod number;
mod pipeline;
mod proto;
mod step;
mod store;
mod summary;
mod tag;
#[cfg(test)]
mod tests;
mod writer;

pub mod read;
pub mod record;

pub use error::{Error, ErrorKind, Result};
pub use number::{Number, Scalar};
pub use pipeline::{Stall, Stats, flush_all};
pub use step::Step;
#[cfg(feature = "media")]
pub use summary::{Audio, Image, Images, Video};
pub use summary::{
    Bins, Embedding, Graph, HParam, HParams, Histogram, Layout, Mesh, Node, PrCurve, Status,
    Tensor, Text,
};
pub use tag::Tag;
pub use writer::{Builder, Ranks, SummaryWriter};
