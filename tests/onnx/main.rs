//! What `add_onnx_graph` allocates. Counting replaces the allocator, so this is a program of its own.

use tensorlog::SummaryWriter;

fn field(number: u32, bytes: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &bytes.into(), &mut encoded);
    encoded
}

#[test]
fn weights_take_no_memory() {
    let initializer = field(5, [field(8, "w"), field(9, vec![1; 8 << 20])].concat());
    // Tree ensembles keep their weights in attributes.
    let attribute = field(5, [field(1, "ids"), field(8, vec![1; 1 << 20])].concat());
    let node = field(1, [field(1, "w"), field(4, "TreeEnsemble"), attribute].concat());
    let model = field(7, [initializer, node].concat());

    let dir = tempfile::tempdir().unwrap();
    let writer = SummaryWriter::new(&dir).unwrap();
    let allocated = allocation_counter::measure(|| writer.add_onnx_graph(&model).unwrap());
    assert!(allocated.bytes_total < 512 << 10, "{allocated:?}");
}
