//! TFRecord, the framing of event files and of TensorFlow's data sets.

mod frame;

pub(crate) use frame::{OVERHEAD, append, whole_records};
