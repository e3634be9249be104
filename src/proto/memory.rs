//! How much memory a value holds while it waits in the buffer.

use super::summary::{Value, value};
use super::{SummaryMetadata, TensorProto};

/// The memory behind a list. Common allocators add up to 24 bytes, and give no less than 32.
pub(crate) fn list_bytes<T>(list: &Vec<T>) -> usize {
    block_bytes(list.capacity() * size_of::<T>())
}

fn block_bytes(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 24).max(32) }
}

impl Value {
    /// Counts the fields that the writer fills in.
    pub(crate) fn heap_bytes(&self) -> usize {
        let content = match &self.value {
            Some(value::Value::Histo(it)) => list_bytes(&it.bucket) + list_bytes(&it.bucket_limit),
            Some(value::Value::Image(image)) => list_bytes(&image.encoded_image_string),
            Some(value::Value::Audio(audio)) => list_bytes(&audio.encoded_audio_string),
            Some(value::Value::Tensor(tensor)) => tensor.heap_bytes(),
            _ => 0,
        };
        let metadata = self.metadata.as_ref().map_or(0, SummaryMetadata::heap_bytes);
        block_bytes(self.tag.capacity()) + metadata + content
    }
}

impl SummaryMetadata {
    fn heap_bytes(&self) -> usize {
        let Some(plugin) = &self.plugin_data else { return 0 };
        block_bytes(plugin.plugin_name.capacity()) + list_bytes(&plugin.content)
    }
}

impl TensorProto {
    fn heap_bytes(&self) -> usize {
        block_bytes(size_of::<Self>())
            + self.tensor_shape.as_ref().map_or(0, |shape| list_bytes(&shape.dim))
            + list_bytes(&self.tensor_content)
            + list_bytes(&self.float_val)
            + list_bytes(&self.string_val)
            + self.string_val.iter().map(list_bytes).sum::<usize>()
    }
}
