//! Which dashboard a value goes to, and its description.

use super::summary::{Value, value};
use super::summary_metadata::PluginData;
use super::{DataClass, SummaryMetadata};
use crate::tensorboard::plugin;

impl Value {
    /// A value that needs no metadata to find its dashboard.
    pub(crate) fn plain(value: value::Value) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    /// The name of the dashboard that shows this value.
    pub(crate) fn plugin_name(&self) -> &str {
        let named = self.metadata.as_ref().and_then(|metadata| metadata.plugin_data.as_ref());
        named.map_or(self.implied_plugin(), |plugin| &plugin.plugin_name)
    }

    /// TensorBoard's Rust loader drops a description unless the plugin and class come with it.
    pub(crate) fn describe(&mut self, description: &str) {
        let name = self.implied_plugin();
        let metadata = self.metadata.get_or_insert_with(|| SummaryMetadata::new(name, Vec::new()));
        description.clone_into(&mut metadata.summary_description);
    }

    fn implied_plugin(&self) -> &'static str {
        match self.value {
            Some(value::Value::SimpleValue(_)) => plugin::SCALARS,
            Some(value::Value::Histo(_)) => plugin::HISTOGRAMS,
            Some(value::Value::Image(_)) => plugin::IMAGES,
            Some(value::Value::Audio(_)) => plugin::AUDIO,
            _ => "",
        }
    }
}

impl SummaryMetadata {
    pub(crate) fn new(plugin_name: &str, content: Vec<u8>) -> Self {
        let class = match plugin_name {
            plugin::SCALARS => DataClass::Scalar,
            plugin::IMAGES | plugin::AUDIO => DataClass::BlobSequence,
            _ => DataClass::Tensor,
        };
        Self {
            plugin_data: Some(PluginData { plugin_name: plugin_name.to_owned(), content }),
            data_class: class.into(),
            ..Self::default()
        }
    }
}
