//! The method that logs an ONNX model.

use super::SummaryWriter;
use super::summaries::BEFORE_ANY_PURGE;
use crate::Result;
use crate::summary::onnx;

impl SummaryWriter {
    /// Logs the structure of an ONNX model, given the contents of its file. A run has one graph.
    ///
    /// The Graphs dashboard shows the model's modules as nested boxes. The branches of an `If`, the
    /// body of a `Loop` and each call of a function are boxes too. Edges show the shapes that the
    /// file holds; none is inferred.
    ///
    /// The weights are not read, copied or logged. So `model` can be a memory-mapped file, and a
    /// model whose weights are in other files needs only its main file.
    ///
    /// It is an error if the model is damaged, if its subgraphs and functions are nested more than
    /// 64 deep, or if it takes more than 256 MiB without its weights.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("model.onnx");
    /// # std::fs::write(&path, b"\x3a\x13\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu\x5a\x03\x0a\x01x")?;
    /// let writer = tensorlog::SummaryWriter::new(&dir)?;
    /// writer.add_onnx_graph(&std::fs::read(path)?)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn add_onnx_graph(&self, model: &[u8]) -> Result<()> {
        self.add_to_run("", BEFORE_ANY_PURGE, || onnx::draft(model))
    }
}
