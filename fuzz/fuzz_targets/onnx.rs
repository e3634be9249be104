//! Any bytes as an ONNX model. It is refused as bad input, or becomes a well-formed graph.

#![no_main]

use std::cell::RefCell;

use tempfile::TempDir;
use tensorlog::read::{Run, Value};
use tensorlog::{ErrorKind, Graph, SummaryWriter};

thread_local! {
    /// Most inputs are refused and write nothing, so a run is kept until it has been written to.
    static EMPTY_RUN: RefCell<Option<(SummaryWriter, TempDir)>> = const { RefCell::new(None) };
}

fn new_run() -> (SummaryWriter, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    (SummaryWriter::new(&dir).unwrap(), dir)
}

libfuzzer_sys::fuzz_target!(|model: &[u8]| {
    let (writer, dir) = EMPTY_RUN.take().unwrap_or_else(new_run);
    if let Err(error) = writer.add_onnx_graph(model) {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        EMPTY_RUN.set(Some((writer, dir)));
        return;
    }
    writer.flush().unwrap();

    let event = Run::open(&dir).unwrap().events().next().unwrap().unwrap();
    let Value::Graph(graph_def) = event.value() else { panic!("{event:?} is not a graph") };
    // This checks that names are unique, and that each input names a node.
    writer.add_graph(Graph::encoded(graph_def)).unwrap();
    writer.close().unwrap();
});
