//! Logs training runs for TensorBoard.

mod error;
mod proto;
mod store;

pub mod read;
pub mod record;

pub use error::{Error, ErrorKind, Result};
