"""Every kind of data that fixtures/src/bin/kinds.rs logs, fetched back and decoded."""

import html
import io
import re
import wave

import numpy as np
import pytest
from board import Board
from google.protobuf import text_format
from PIL import Image, ImageSequence
from programs import FORMATS, Driver, kinds
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto import graph_pb2
from tensorboard.plugins.hparams import plugin_data_pb2
from tensorboard.util.tensor_util import make_ndarray

VERBATIM = "a\nb __init__ x*y*z\n```\n<b>&amp;</b> é\n# no"
HPARAMS = {
    "lr": 0.1,
    "amp": True,
    "optimizer": "adam",
    "seed (as text)": "18446744073709551615",
    "clip (as text)": "inf",
    "layers": "[64, 32]",
    "drop (as text)": "None",
    "model.depth": 3,
    "model.norm.kind": "rms",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("kinds")
    kinds(root)
    return root


@pytest.fixture(scope="module")
def board(root, loader):
    board = Board(root / "logs", loader)
    yield board
    board.stop()


def ramp(*shape):
    return (np.arange(np.prod(shape)) % 251).reshape(shape)


def pixels(file):
    return np.atleast_3d(Image.open(io.BytesIO(file)))


def png(board, tag):
    content_type, file = board.image("run", tag)
    assert content_type == "image/png"
    return pixels(file)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_images_decode_to_their_input(board, channels):
    assert np.array_equal(png(board, f"hwc/{channels}"), ramp(6, 8, channels))
    assert np.array_equal(png(board, f"chw/{channels}"), ramp(channels, 6, 8).transpose(1, 2, 0))


def test_float_pixels_are_clamped_or_scaled_as_asked(board):
    assert png(board, "clamped").ravel().tolist() == [0, 128, 255, 255, 0]
    assert png(board, "range").ravel().tolist() == [96, 159, 204, 255, 0]
    assert png(board, "normalized").ravel().tolist() == [0, 102, 173, 255, 0]
    assert board.tags("images")["run"]["clamped"]["description"] == "<p><em>wild</em></p>"


def test_a_batch_is_a_grid(board):
    first, second, third = ramp(3, 3, 4, 5).transpose(0, 2, 3, 1)
    expected = np.zeros((9, 11, 3))
    expected[:4, :5], expected[:4, 6:], expected[5:, :5] = first, second, third
    assert np.array_equal(png(board, "grid"), expected)


def test_boxes_and_labels_are_drawn(board):
    image = png(board, "boxes")
    expected = np.zeros((40, 40), bool)
    expected[12:36, 4:31] = True
    expected[13:35, 5:30] = False
    expected[4:12, 4:20] = True
    assert np.array_equal((image != 7).any(axis=2), expected)
    ink = (image[4:12, 4:20] == 0).all(axis=2)
    assert 20 < ink.sum() < 64


@pytest.mark.parametrize("name", FORMATS)
def test_files_are_served_as_they_were(board, root, name):
    assert board.image("run", f"file/{name}") == (f"image/{name}", (root / name).read_bytes())


def test_video(board):
    content_type, file = board.image("run", "video")
    gif = Image.open(io.BytesIO(file))
    frames = [(np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(gif)]
    assert content_type == "image/gif"
    assert np.array_equal([frame for frame, _ in frames], ramp(4, 3, 6, 8).transpose(0, 2, 3, 1))
    assert [duration for _, duration in frames] == [100] * 4


@pytest.mark.parametrize(
    ("tag", "channels", "rate", "samples"),
    [
        ("mono", 1, 16_000, [0, 16384, 32767, -32767, 0]),
        ("stereo", 2, 44_100, [1, -1, 32767, -32768]),
    ],
)
def test_audio(board, tag, channels, rate, samples):
    (clip,) = board.get("audio/audio", run="run", tag=tag, sample=0)
    content_type, file = board.fetch(f"audio/individualAudio?{clip['query']}")
    with wave.open(io.BytesIO(file)) as wav:
        assert (content_type, wav.getnchannels(), wav.getframerate()) == (
            "audio/wav",
            channels,
            rate,
        )
        assert np.frombuffer(wav.readframes(99), "<i2").tolist() == samples


def test_text(board):
    def page(tag, run="run"):
        return board.get("text/text", run=run, tag=tag)[0]["text"]

    def cells(tag):
        found = re.findall("<td>(.*?)</td>", page(tag), re.DOTALL)
        assert not any("<" in cell.replace("<br>", "") for cell in found)
        return [html.unescape(cell.replace("<br>", "\n")) for cell in found]

    assert page("markdown") == "<p><strong>bold</strong></p>"
    (code,) = re.fullmatch("<pre><code>([^<]*)\n</code></pre>", page("verbatim")).groups()
    assert html.unescape(code) == VERBATIM
    typed = ["a_b _c_", "1. x*y*z", "<i>&lt;\n[a](b)", "# -1 `q` \\", "- x\n\n\n**y**"]
    assert cells("table") == [*typed, "    </table>"]
    assert re.findall("<p>(.*?)</p>", page("strings", run="other")) == ["one", "two"]


def test_hparams_keep_their_types_and_have_live_metrics(board):
    rows = board.hparams()
    assert rows.keys() == {"run", "other"}
    assert rows["run"]["hparams"] == HPARAMS
    assert rows["run"]["sessions"][0]["status"] == "STATUS_SUCCESS"
    assert rows["other"]["sessions"][0].get("status", "STATUS_UNKNOWN") == "STATUS_UNKNOWN"
    for name, accuracy in [("run", 0.75), ("other", 0.25)]:
        metrics = {metric["name"]["tag"]: metric["value"] for metric in rows[name]["metricValues"]}
        assert metrics["accuracy"] == accuracy

    columns = board.post("hparams/experiment", {})["hparamInfos"]
    types = {column["name"]: column["type"] for column in columns}
    assert types.keys() == HPARAMS.keys() | {"only_here"}
    assert [types["lr"], types["amp"]] == ["DATA_TYPE_FLOAT64", "DATA_TYPE_BOOL"]


def test_pr_curves(board):
    (curve,) = board.get("pr_curves/pr_curves", run="run", tag="pr")["run"]
    index = np.arange(100)
    labels, weights = index % 3 == 0, index % 4
    scores = index.astype(np.float32) / np.float32(99)
    passes = np.floor(scores * np.float32(255)) >= np.arange(256)[:, None]
    hits, false_alarms = (passes & labels) @ weights, (passes & ~labels) @ weights
    assert curve["true_positives"] == hits.tolist()
    assert curve["false_positives"] == false_alarms.tolist()
    assert curve["true_negatives"] == ((~passes & ~labels) @ weights).tolist()
    assert curve["false_negatives"] == ((~passes & labels) @ weights).tolist()
    assert curve["precision"] == pytest.approx(hits / (hits + false_alarms))
    assert curve["recall"] == pytest.approx(hits / hits[0])

    (counted,) = board.get("pr_curves/pr_curves", run="run", tag="counted")["run"]
    assert (counted["precision"], counted["recall"]) == ([0.5, 0.75, 1], [1, 0.75, 0.25])


def test_embeddings(board):
    awkward = '../"tfevents" }\n\\é:00002'
    listed = board.get("projector/info", run="run")["embeddings"]
    assert [embedding["tensorName"] for embedding in listed] == ["one:00001", awkward]

    def fetch(route, name):
        return board.fetch(f"projector/{route}", run="run", name=name)[1]

    vectors = np.array([0, 0.5, 2, 3, 1e-30, -8.25], "<f4")
    assert fetch("tensor", "one:00001") == fetch("tensor", awkward) == vectors.tobytes()
    assert fetch("metadata", "one:00001") == b"a b\n(empty)\nc  d\n"
    assert fetch("metadata", awkward) == b"label\tsize \na b\t1\n(empty)\t2\nc  d\t3\n"

    expected = np.zeros((4, 8, 3))
    expected[:2, :4], expected[:2, 4:], expected[2:, :4] = ramp(3, 2, 4, 3)
    assert np.array_equal(pixels(fetch("sprite_image", awkward)), expected)
    assert listed[1]["sprite"]["singleImageDim"] == [4, 2]


def test_embeddings_add_up_across_writers(serve, tmp_path):
    with Driver(tmp_path) as driver:
        driver.call("embedding", tag="e", step=1, value=1)
    with Driver(tmp_path) as driver:
        driver.call("embedding", tag="e", step=2, value=2)
        driver.call("embedding", tag="e", step=2, value=3)

    board = serve(tmp_path)
    listed = board.get("projector/info", run=".")["embeddings"]
    assert [embedding["tensorName"] for embedding in listed] == ["e:00001", "e:00002"]
    _, latest = board.fetch("projector/tensor", run=".", name="e:00002")
    assert np.frombuffer(latest, "<f4").tolist() == [3] * 6


def test_meshes(board):
    def part(tag, content_type, dtype):
        params = {"run": "run", "tag": tag, "content_type": content_type, "sample": 0, "step": 1}
        return np.frombuffer(board.fetch("mesh/data", **params)[1], dtype).tolist()

    vertices = [0, 0, 0, 1, 0, 0.5, 0, 1, -2]
    assert part("cloud", "VERTEX", "<f4") == part("solid", "VERTEX", "<f4") == vertices
    assert part("solid", "FACE", "<i4") == [0, 2, 1]
    assert part("solid", "COLOR", "u1") == [255, 0, 0, 0, 255, 0, 0, 0, 9]
    for tag, components, config in [("cloud", 2, "{}"), ("solid", 14, '{"camera": {"fov": 9}}')]:
        parts = board.get("mesh/meshes", run="run", tag=tag, sample=0)
        assert {(part["components"], part["config"]) for part in parts} == {(components, config)}


def test_graphs(board):
    def nodes(run):
        return text_format.Parse(board.fetch("graphs/graph", run=run)[1], graph_pb2.GraphDef()).node

    x, y = nodes("run")
    assert [dim.size for dim in x.attr["_output_shapes"].list.shape[0].dim] == [-1, 4]
    assert (y.name, y.op, y.input, y.attr["leak"].s) == ("net/y", "Relu", ["x"], b"0.5")
    (constant,) = nodes("other")
    assert constant.attr["value"].i == 7


def test_custom_scalars(board):
    (category,) = board.get("custom_scalars/layout")["category"]
    lines, band = category["chart"]
    (pattern,) = lines["multiline"]["tag"]
    matched = board.get("custom_scalars/scalars", run="run", tag=pattern)["tag_to_events"]
    assert {tag: points[0][2] for tag, points in matched.items()} == {"loss (a)": 1}
    (series,) = band["margin"]["series"]
    assert series == {"value": "loss (a)", "lower": "low", "upper": "high"}


def test_ready_made_buckets_and_escape_hatches(board):
    assert board.histograms("run", "buckets") == [(1, [[1, 2, 5], [2, 4, 2]])]
    assert board.scalars("run", "tensor/scalar") == [(1, 2.5)]
    assert board.get("scalars/scalars", run="run", tag="foreign") == [[1.5, 9, 4]]


def test_event_accumulator(root):
    events = EventAccumulator(str(root / "logs/run")).Reload()
    assert [(point.step, point.value) for point in events.Scalars("accuracy")] == [
        (1, 0.5),
        (2, 0.75),
    ]
    found = events.Histograms("spread")[0].histogram_value
    assert (found.min, found.max, found.num, found.sum, found.sum_squares) == (1, 9, 4, 14, 90)
    (image,) = events.Images("hwc/3")
    assert (image.width, image.height) == (8, 6)
    assert np.array_equal(pixels(image.encoded_image_string), ramp(6, 8, 3))
    assert events.Tensors("markdown")[0].tensor_proto.string_val == [b"**bold**"]
    integers = make_ndarray(events.Tensors("tensor/integers")[0].tensor_proto)
    assert integers.tolist() == [[-(2**63), -1], [0, 2**63 - 1]]
    content = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    hparams = plugin_data_pb2.HParamsPluginData.FromString(content).session_start_info.hparams
    assert hparams["optimizer"].string_value == "adam"
