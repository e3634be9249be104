//! One file for each kind of data: values in, a draft out. Nothing here does I/O or uses threads.

mod histogram;

pub use histogram::{Bins, Histogram};
