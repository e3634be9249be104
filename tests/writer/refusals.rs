//! Bad input: an error that names the tag and the cause, nothing written, and a writer that goes on.

use tensorlog::*;

use crate::{file_names, points};

/// Each call must be refused, with a message that contains the text beside it.
macro_rules! assert_refused {
    ($writer:ident, $prefix:literal: $($call:expr => $expected:expr,)*) => {{
        let dir = tempfile::tempdir().unwrap();
        let $writer = SummaryWriter::new(&dir).unwrap();
        $(
            let error = $call.expect_err(stringify!($call));
            let message = error.to_string();
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{message}");
            assert!(message.starts_with($prefix) && message.contains($expected), "{message}");
            assert!(message.len() < 500);
        )*
        $writer.add_scalar("after", 1, 1).unwrap();
        $writer.close().unwrap();
        assert_eq!(($writer.stats().accepted(), file_names(&dir).len()), (1, 1));
        assert_eq!(points(&dir, "after"), [(1, 1.0)]);
    }};
}

#[test]
fn tags_and_steps() {
    let long = "t".repeat(32_769);
    assert_refused! { w, "tag \"":
        w.add_scalar("", 0, 0) => "the tag is empty",
        w.add_scalar(&long, 0, 0) => "the tag has 32769 bytes; expected at most 32768",
        w.add_scalar(Tag::new("t").description(&long), 0, 0) => "the description has 32769 bytes",
        w.add_scalar("t", 0, u64::MAX) => "\"t\": the step is 18446744073709551615",
        w.add_metrics([("fine", 0), ("", 0)], 0) => "the tag is empty",
        w.add_histogram("t", Histogram::from_buckets(0, &[1, 2, 3], &[1, 1]), 0) => "\"t\": there are 3 right edges",
    }
}

#[cfg(feature = "media")]
#[test]
fn pictures_and_sound() {
    let (pixels, huge) = ([0_u8; 144], usize::MAX / 2);
    let image = || Image::chw(&pixels, [3, 6, 8]);
    let two = || Images::nchw(&pixels, [2, 3, 3, 8]);
    let wide = Images::nchw(&[0; 8193], [1, 1, 1, 8193]);
    assert_refused! { w, "tag \"t\": ":
        w.add_image("t", Image::chw(&pixels[1..], [3, 6, 8]), 0) => "143 values; expected 144",
        w.add_image("t", Image::chw(&pixels, [6, 8, 3]), 0) => "[6, 8, 3] has 6 channels",
        w.add_image("t", Image::hw(&pixels, [huge, 4]), 0) => "too large",
        w.add_image("t", Image::hw(&pixels[..0], [0, 4]), 0) => "is empty",
        w.add_image("t", image().range(1.0..=f64::NAN), 0) => "the range is 1..=NaN",
        w.add_image("t", image().boxes(&[[0; 4]]).labels(&["a", "b"]), 0) => "2 labels",
        w.add_image("t", Image::encoded(b"<svg></svg> and so on"), 0) => "starts with \"<svg>",
        w.add_image("t", Image::encoded(b"\x89PNG\r\n\x1a\n"), 0) => "expected a whole PNG",
        w.add_images("t", Images::nchw(&pixels, [huge, 3, huge, 8]), 0) => "too large",
        w.add_images("t", two().columns(0), 0) => "0 columns",
        w.add_images("t", two().gap(1 << 30), 0) => "the event would take",
        w.add_video("t", Video::tchw(&pixels, [2, 3, 3, 8]).fps(0), 0) => "the frame rate is 0",
        w.add_video("t", Video::thwc(&[0_u8; 65_536], [1, 1, 65_536, 1]), 0) => "65535 a side",
        w.add_audio("t", Audio::mono(&pixels, 8000), 0) => "expected floats or i16",
        w.add_audio("t", Audio::mono(&[0.0], 0), 0) => "the sample rate is 0",
        w.add_audio("t", Audio::interleaved(&[0.0; 3], 2, 8000), 0) => "a multiple of the 2",
        w.add_audio("t", Audio::interleaved(&[0.0; 3], 0, 8000), 0) => "0 channels",
        w.add_embedding("t", Embedding::new(&[0; 3], [3, 1]).sprites(two()), 0) => "2 sprites",
        w.add_embedding("t", Embedding::new(&[0], [1, 1]).sprites(wide), 0) => "8193 by 1",
    }
}

#[test]
fn tables_curves_points_and_tensors() {
    let vertices = [[0.0; 3]; 2];
    let uneven = PrCurve::from_counts(&[1, 1], &[1, 1], &[1], &[1, 1]);
    assert_refused! { w, "tag \"t\": ":
        w.add_text("t", Text::table(&[vec![1, 2], vec![3]]), 0) => "row 1 has 1 cells; expected 2",
        w.add_pr_curve("t", PrCurve::new(&[true], &[1.5]), 0) => "score 0 is 1.5",
        w.add_pr_curve("t", PrCurve::new(&[2], &[0.5]), 0) => "label 0 is 2",
        w.add_pr_curve("t", PrCurve::new(&[true], &[0, 1]), 0) => "2 scores",
        w.add_pr_curve("t", PrCurve::new(&[true], &[1]).weights(&[-1]), 0) => "weight 0 is -1",
        w.add_pr_curve("t", PrCurve::new(&[true], &[1]).thresholds(1), 0) => "1 thresholds",
        w.add_pr_curve("t", uneven, 0) => "1 true-negative counts",
        w.add_embedding("t", Embedding::new(&[0; 5], [2, 3]), 0) => "5 values; expected 6",
        w.add_embedding("t", Embedding::new(&[0; 6], [2, 3]).labels(&["a"]), 0) => "1 labels",
        w.add_mesh("t", Mesh::new(&vertices).faces(&[[0, 1, 2]]), 0) => "face 0 is [0, 1, 2]",
        w.add_mesh("t", Mesh::new(&vertices).faces(&[[0, 1, -1]]), 0) => "face 0 is [0, 1, -1]",
        w.add_mesh("t", Mesh::new(&vertices).colors(&[[0; 3]]), 0) => "1 colours",
        w.add_mesh("t", Mesh::new(&vertices).config("{camera"), 0) => "not JSON",
        w.add_mesh("t", Mesh::new(&vertices).config("{} x"), 0) => "not JSON",
        w.add_mesh("t", Mesh::new(&vertices).config("{"), 0) => "not JSON",
        w.add_mesh("t", Mesh::new(&vertices).config("\u{feff}[]"), 0) => "not a JSON object",
        w.add_mesh("t", Mesh::new(&vertices[..0]), 0) => "no vertices",
        w.add_tensor("t", Tensor::new(&[0; 0], [0, usize::MAX]), 0) => "too large",
        w.add_tensor("t", Tensor::new(&[u64::MAX], [1]), 0) => "value 0 does not fit",
        w.add_tensor("t", Tensor::new(&[1.0_f64], []).plugin("scalars", b""), 0) => "one f32",
        w.add_tensor("t", Tensor::strings(&[b"\xff"], []).plugin("text", b""), 0) => "UTF-8",
        w.add_tensor("t", Tensor::new(&[0.0], []).plugin("hparams", b"\xff"), 0) => "not parse",
    }
}

#[test]
fn things_about_the_whole_run() {
    let node = |name| Node::new(name, "Op");
    assert_refused! { w, "":
        w.add_graph(Graph::new()) => "the graph has no nodes",
        w.add_graph(Graph::new().node(node("a")).node(node("a"))) => "two nodes named \"a\"",
        w.add_graph(Graph::new().node(node("a").input("^b:1"))) => "\"^b:1\", which names no node",
        w.add_graph(Graph::encoded(b"\x0a\xff")) => "not a GraphDef",
        w.add_hparams(HParams::new().set("", 1)) => "name is empty",
        w.add_custom_scalars(Layout::new().multiline("c", "x", [""; 0])) => "\"x\" has no tags",
    }
}

#[cfg(feature = "serde")]
#[test]
fn configs_that_would_lose_a_field() {
    use std::collections::BTreeMap;
    let clash =
        BTreeMap::from([("a", BTreeMap::from([("b.c", 1)])), ("a.b", BTreeMap::from([("c", 2)]))]);
    assert_refused! { w, "":
        w.add_hparams(HParams::new().config(&clash)) => "flatten to \"a.b.c\"",
        w.add_hparams(HParams::new().config(&[1, 2])) => "expected a struct or a map",
    }
}

#[test]
fn encoded_events_that_would_break_tensorboard() {
    let field = |key: u8, parts: &[&[u8]]| {
        [&[key, parts.concat().len() as u8], &parts.concat()[..]].concat()
    };
    let value =
        |tag: &[u8], rest: &[u8]| field(0x2a, &[&field(0x0a, &[&field(0x0a, &[tag]), rest])]);
    let scalar = b"\x15\0\0\0\0";
    let nan_time = [b"\x09", &f64::NAN.to_le_bytes()[..], &value(b"t", scalar)].concat();
    let only_metadata = field(0x4a, &[b"\x20\x01"]);
    let one_count_no_edges = field(0x2a, &[&field(0x3a, &[&1_f64.to_le_bytes()])]);
    let three_bytes_for_a_float = field(0x42, &[b"\x08\x01", &field(0x22, &[b"abc"])]);
    assert_refused! { w, "":
        w.add_encoded_event(b"\xff\xff") => "not an Event",
        w.add_encoded_event(b"") => "holds nothing",
        w.add_encoded_event(&value(b"\xff", scalar)) => "not UTF-8",
        w.add_encoded_event(&nan_time) => "wall time is NaN",
        w.add_encoded_event(&field(0x1a, &[b"brain.Event:1"])) => "the file version",
        w.add_encoded_event(&value(b"t", &only_metadata)) => "tag \"t\": there is no value",
        w.add_encoded_event(&value(b"t", &one_count_no_edges)) => "0 edges and 1 counts",
        w.add_encoded_event(&value(b"t", &three_bytes_for_a_float)) => "3 bytes do not fill",
    }
}

#[cfg(feature = "figures")]
#[test]
fn figures() {
    let (six, huge) = ([0_u8; 6], usize::MAX / 2);
    let heatmap = || Heatmap::new(&six, [2, 3]);
    let truth = |classes: &'static [f64]| ConfusionMatrix::new(classes, &[0, 1]);
    assert_refused! { w, "tag \"t\": ":
        w.add_heatmap("t", Heatmap::new(&six, [2, 2]), 0) => "6 values; expected 4",
        w.add_heatmap("t", Heatmap::new(&six[..0], [0, huge]), 0) => "is empty",
        w.add_heatmap("t", Heatmap::new(&six, [huge, huge]), 0) => "too large",
        w.add_heatmap("t", Heatmap::new(&six, [1 << 15, 1 << 14]), 0) => "at most 268435456 values",
        w.add_heatmap("t", heatmap().row_labels(&[1, 2, 3]), 0) => "3 labels; expected one for each of 2 rows",
        w.add_heatmap("t", heatmap().column_labels(&[1, 2]), 0) => "each of 3 columns",
        w.add_heatmap("t", heatmap().range(1..=1), 0) => "the range is 1..=1",
        w.add_heatmap("t", heatmap().range(0.0..=f32::NAN), 0) => "the range is 0..=NaN",
        w.add_confusion_matrix("t", truth(&[0.0]), 0) => "1 true classes and 2 predicted",
        w.add_confusion_matrix("t", truth(&[0.0, -100.0]), 0) => "the true class of example 1 is -100",
        w.add_confusion_matrix("t", truth(&[0.25, 1.0]), 0) => "is 0.25; expected a whole number",
        w.add_confusion_matrix("t", truth(&[f64::NAN, 1.0]), 0) => "is NaN",
        w.add_confusion_matrix("t", truth(&[4e9, 1.0]), 0) => "expected less than 1000000",
        w.add_confusion_matrix("t", truth(&[0.0; 2]).labels(&["a"]), 0) => "predicted class of example 1 is 1, but",
        w.add_confusion_matrix("t", ConfusionMatrix::new(&six[..0], &six[..0]), 0) => "no examples",
        w.add_confusion_matrix("t", ConfusionMatrix::from_counts(&six, 2), 0) => "6 values; expected 4",
        w.add_confusion_matrix("t", ConfusionMatrix::from_counts(&six, huge), 0) => "expected 1 to 1000000",
        w.add_confusion_matrix("t", ConfusionMatrix::from_counts(&[1, 2, -3, 4], 2), 0) => "row 1, column 0 is -3",
    }
}
