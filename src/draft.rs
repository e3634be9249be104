//! What `summary` hands to `pipeline`: data that has been checked and copied, but not yet encoded.

use std::path::PathBuf;

use prost::Message;

use crate::Result;
use crate::error::ensure;
use crate::proto::summary::{Value, value};
use crate::proto::summary_metadata::PluginData;
use crate::proto::{DataClass, SummaryMetadata};

/// Half of what protobuf allows in a message, which leaves room for any encoding's overhead.
pub(crate) const MAX_EVENT_BYTES: usize = 1 << 30;

/// One accepted event.
pub(crate) struct Draft {
    /// The memory that it holds, which counts against the buffer.
    pub(crate) bytes: usize,
    /// Something to tell the user, once for the tag.
    pub(crate) advice: Option<String>,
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
        Self { bytes: bytes + size_of::<Value>(), advice: None, finish: Box::new(finish) }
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

impl Value {
    /// A value that needs no metadata to find its dashboard.
    pub(crate) fn plain(value: value::Value) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    /// The name of the dashboard that shows this value.
    pub(crate) fn plugin_name(&self) -> &str {
        let named = self.metadata.as_ref().and_then(|metadata| metadata.plugin_data.as_ref());
        named.map_or(self.implied_plugin().0, |plugin| &plugin.plugin_name)
    }

    /// TensorBoard's Rust loader drops a description unless the plugin and class come with it.
    pub(crate) fn describe(&mut self, description: &str) {
        let (name, class) = self.implied_plugin();
        let metadata =
            self.metadata.get_or_insert_with(|| SummaryMetadata::new(name, class, Vec::new()));
        description.clone_into(&mut metadata.summary_description);
    }

    fn implied_plugin(&self) -> (&'static str, DataClass) {
        match self.value {
            Some(value::Value::SimpleValue(_)) => ("scalars", DataClass::Scalar),
            Some(value::Value::Histo(_)) => ("histograms", DataClass::Tensor),
            Some(value::Value::Image(_)) => ("images", DataClass::BlobSequence),
            Some(value::Value::Audio(_)) => ("audio", DataClass::BlobSequence),
            _ => ("", DataClass::Unknown),
        }
    }
}

impl SummaryMetadata {
    pub(crate) fn new(plugin_name: &str, class: DataClass, content: Vec<u8>) -> Self {
        Self {
            plugin_data: Some(PluginData { plugin_name: plugin_name.to_owned(), content }),
            data_class: class.into(),
            ..Self::default()
        }
    }
}
