//! What `summary` hands to `pipeline`: data that has been checked and copied, but not yet encoded.

use std::path::PathBuf;

use prost::Message;

use crate::Result;
use crate::error::ensure;
use crate::proto::summary::Value;

/// Half of what protobuf allows in a message, which leaves room for any encoding's overhead.
pub(crate) const MAX_EVENT_BYTES: usize = 1 << 30;

/// One accepted event.
pub(crate) struct Draft {
    /// The memory that it holds, which counts against the buffer.
    pub(crate) bytes: usize,
    /// Something to tell the user, once for the tag.
    pub(crate) advice: Option<String>,
    /// Finishing it takes long even if it holds few bytes.
    #[allow(dead_code)]
    pub(crate) is_slow: bool,
    /// Does the slow part, such as compression. Runs on the flusher.
    pub(crate) finish: Box<dyn FnOnce() -> Result<Content> + Send>,
}

pub(crate) enum Content {
    /// Each value's `tag` holds only what to add to the tag of the call.
    Values(Vec<Value>),
    /// An encoded `GraphDef`.
    Graph(Vec<u8>),
    /// A whole encoded `Event`.
    Event(Vec<u8>),
    /// A marker that hides the run's earlier points from this step on.
    Purge,
    /// Files beside the event file, to be written in order.
    Files(Vec<SideFile>),
}

pub(crate) struct SideFile {
    /// Relative to the run's directory.
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
    /// Combines the file's old contents with `bytes`. Without it, `bytes` replace them.
    pub(crate) merge: Option<Merge>,
}

pub(crate) type Merge = fn(old: &[u8], new: &[u8]) -> Vec<u8>;

impl Draft {
    pub(crate) fn deferred(
        bytes: usize,
        finish: impl FnOnce() -> Result<Content> + Send + 'static,
    ) -> Self {
        Self {
            bytes: bytes + size_of::<Value>(),
            advice: None,
            is_slow: false,
            finish: Box::new(finish),
        }
    }

    #[allow(dead_code)]
    pub(crate) fn slow(self) -> Self {
        Self { is_slow: true, ..self }
    }

    pub(crate) fn values(values: Vec<Value>) -> Result<Self> {
        let bytes = values.iter().map(Value::encoded_len).sum();
        check_event_bytes(bytes)?;
        Ok(Self::deferred(bytes, move || Ok(Content::Values(values))))
    }
}

pub(crate) fn check_event_bytes(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MAX_EVENT_BYTES,
        "the event would take {bytes} bytes; expected at most {MAX_EVENT_BYTES}"
    );
    Ok(())
}
