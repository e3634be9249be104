"""TensorFlow and tensorboardX write files for us to read, and read the ones that we write."""

import csv
import io
import json
import random
import subprocess
import wave
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tensorboardX
import tensorflow as tf
from PIL import Image
from programs import COMMAND, fixture
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import api as hp
from tensorboard.util.tensor_util import make_ndarray

Event = dict[str, Any]

COMPRESSIONS = ["", "ZLIB", "GZIP"]
HPARAMS = {"lr": 0.001, "layers": 4, "optimizer": "adam", "amp": True}
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 6, 8, 3), dtype=np.uint8)
WEIGHTS = np.random.default_rng(1).normal(size=1000)
SCALARS = [0.0, 0.1, -2.5, 16777217.0, float("nan"), float("inf"), float("-inf")]


def run(*command: object, stdin: str = "", status: int = 0) -> str:
    done = subprocess.run(
        [str(part) for part in command], input=stdin, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (status, ""), done.stdout
    return done.stdout


def interop(*arguments: object, stdin: str = "") -> str:
    return run(fixture("interop"), *arguments, stdin=stdin)


def tensorlog(*arguments: object, status: int = 0) -> str:
    return run(COMMAND, *arguments, status=status)


def read(logs: Path) -> dict[str, list[Event]]:
    """What our reader finds, by tag."""
    tags: dict[str, list[Event]] = {}
    for line in interop("read-logs", logs).split("\n")[:-1]:
        event = json.loads(line)
        tags.setdefault(event["tag"], []).append(event)
    return tags


def load(logs: Path) -> dict[str, list[Any]]:
    """What TensorBoard's Python loader finds, unsampled, by tag."""
    loader = EventAccumulator(str(logs), size_guidance={"tensors": 0})
    loader.Reload()
    return {tag: loader.Tensors(tag) for tag in loader.Tags()["tensors"]}


def assert_tensorboard_agrees(logs: Path) -> None:
    """Both readers find the same tags, steps, times, scalars and buckets."""
    ours, theirs = read(logs), load(logs)
    assert ours.keys() == theirs.keys()
    for tag, events in ours.items():
        for event, expected in zip(events, theirs[tag], strict=True):
            assert (event["step"], event["wall_time"]) == (expected.step, expected.wall_time)
            if event["kind"] in ("scalar", "histogram"):
                array = make_ndarray(expected.tensor_proto)
                value = event["value"]
                found = float(value) if event["kind"] == "scalar" else value["buckets"]
                np.testing.assert_array_equal(np.array(found, array.dtype), array)


def only(events: list[Event], kind: str) -> Any:
    [event] = events
    assert event["kind"] == kind
    return event["value"]


def pixels(file: str) -> Any:
    return np.asarray(Image.open(io.BytesIO(bytes.fromhex(file))))


def rate_and_frames(file: str) -> tuple[int, int]:
    with wave.open(io.BytesIO(bytes.fromhex(file))) as clip:
        return clip.getframerate(), clip.getnframes()


def assert_scalars(events: list[Event]) -> None:
    assert [event["step"] for event in events] == list(range(len(SCALARS)))
    found = [float(event["value"]) for event in events]
    np.testing.assert_array_equal(found, np.array(SCALARS, np.float32))


def records() -> list[bytes]:
    rng = random.Random(0)
    return [rng.randbytes(size) for size in range(300)] + [rng.randbytes(700_000), bytes(500_000)]


def write_with_tensorflow(logs: Path) -> None:
    writer = tf.summary.create_file_writer(str(logs))
    with writer.as_default():
        hp.hparams(HPARAMS)
        for step, value in enumerate(SCALARS):
            tf.summary.scalar("précision/top 5", value, step, description="*why*")
        tf.summary.histogram("weights", WEIGHTS, 1)
        tf.summary.image("images", PIXELS, 2)
        tf.summary.audio("clips", np.full((2, 50, 1), 0.5, np.float32), 8000, 3)
        tf.summary.text("note", "**é**\nend", 4)
        tf.summary.text("table", [["a", "b"], ["c", ""]], 5)
    writer.close()


def write_with_tensorboardx(logs: Path) -> None:
    with tensorboardX.SummaryWriter(str(logs)) as writer:
        for step, value in enumerate(SCALARS):
            writer.add_scalar("loss", value, step)
        writer.add_histogram("weights", WEIGHTS, 1)
        writer.add_image("image", PIXELS[0], 2, dataformats="HWC")
        writer.add_text("note", "**é**", 3)
        writer.add_pr_curve("pr", np.array([1, 0, 1]), np.array([0.9, 0.6, 0.2]), 4, 5)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_we_read_tensorflows_records(tmp_path: Path, compression: str) -> None:
    path = tmp_path / "data.tfrecord"
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for index, record in enumerate(records()):
            writer.write(record)
            if index % 100 == 0:
                writer.flush()
    lines = interop("read-records", path, compression).splitlines()
    assert [bytes.fromhex(line) for line in lines] == records()


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_tensorflow_reads_our_records(tmp_path: Path, compression: str) -> None:
    path = tmp_path / "data.tfrecord"
    interop("write-records", path, compression, stdin="".join(f"{r.hex()}\n" for r in records()))
    assert list(tf.data.TFRecordDataset(str(path), compression).as_numpy_iterator()) == records()


def test_we_read_every_value_from_tensorflow_2(tmp_path: Path) -> None:
    write_with_tensorflow(tmp_path)
    assert_tensorboard_agrees(tmp_path)
    tags = read(tmp_path)
    assert_scalars(tags["précision/top 5"])
    assert tags["précision/top 5"][-1]["description"] == "*why*"
    assert only(tags["_hparams_/session_start_info"], "hparams") == HPARAMS
    assert sum(row[2] for row in only(tags["weights"], "histogram")["buckets"]) == len(WEIGHTS)
    np.testing.assert_array_equal([pixels(file) for file in only(tags["images"], "images")], PIXELS)
    assert [rate_and_frames(file) for file in only(tags["clips"], "audio")] == [(8000, 50)] * 2
    assert only(tags["note"], "text") == {"shape": [], "cells": ["**é**\nend"]}
    assert only(tags["table"], "text") == {"shape": [2, 2], "cells": ["a", "b", "c", ""]}


def test_we_read_every_value_from_tensorflow_1(tmp_path: Path) -> None:
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.summary.scalar("loss", 0.25)
        v1.summary.histogram("weights", WEIGHTS)
        v1.summary.image("image", PIXELS[:1], max_outputs=1)
        v1.summary.audio("clip", np.zeros((1, 50), np.float32), 8000, max_outputs=1)
        merged = session.run(v1.summary.merge_all())
        with v1.summary.FileWriter(str(tmp_path), graph) as writer:
            writer.add_summary(merged, 7)

    tags = read(tmp_path)
    assert only(tags["loss"], "scalar") == "0.25"
    histogram = only(tags["weights"], "histogram")
    expected = make_ndarray(load(tmp_path)["weights"][0].tensor_proto)
    np.testing.assert_array_equal(np.array(histogram["buckets"], np.float32), expected)
    assert histogram["sum"] == pytest.approx(WEIGHTS.sum())
    np.testing.assert_array_equal(pixels(*only(tags["image/image"], "images")), PIXELS[0])
    assert rate_and_frames(*only(tags["clip/audio"], "audio")) == (8000, 50)
    nodes = v1.GraphDef.FromString(bytes.fromhex(only(tags["__run_graph__"], "graph"))).node
    assert [node.name for node in nodes] == [op.name for op in graph.get_operations()]


def test_we_read_every_value_from_tensorboardx(tmp_path: Path) -> None:
    write_with_tensorboardx(tmp_path)
    assert_tensorboard_agrees(tmp_path)
    tags = read(tmp_path)
    assert_scalars(tags["loss"])
    np.testing.assert_array_equal(pixels(*only(tags["image"], "images")), PIXELS[0])
    assert only(tags["note/text_summary"], "text") == {"shape": [1], "cells": ["**é**"]}
    curve = make_ndarray(load(tmp_path)["pr"][0].tensor_proto)
    assert only(tags["pr"], "tensor")["bytes"] == curve.tobytes().hex()

    with tensorboardX.SummaryWriter(str(tmp_path / "sweep")) as writer:
        writer.add_hparams(HPARAMS, {"accuracy": 0.5})
    tags = read(tmp_path / "sweep")
    assert only(tags["_hparams_/session_start_info"], "hparams") == HPARAMS
    assert only(tags["_hparams_/session_end_info"], "status") == "Success"


def test_we_read_tensors_of_every_type_packed_or_listed(tmp_path: Path) -> None:
    arrays = {"bool": np.array([[True, False]]), "empty": np.zeros((0, 3), np.float32)}
    for name in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
        arrays[name] = np.array([np.iinfo(name).min, 1, np.iinfo(name).max], name)
    for name in ["float32", "float64", "complex64", "complex128"]:
        arrays[name] = np.array([[0.1, -2], [np.inf, 1e-40]], name)
    for dtype in [tf.float16, tf.bfloat16]:
        arrays[dtype.name] = np.arange(1 << 16, dtype=np.uint16).view(dtype.as_numpy_dtype)
    # TensorFlow packs the elements of an array, and lists a lone one.
    arrays |= {f"one {name}": array.reshape(-1)[-1:] for name, array in arrays.items()}
    del arrays["one float16"], arrays["one bfloat16"]
    arrays["one float16"] = np.array([-1.5], np.float16)

    with tf.Graph().as_default(), tf.compat.v1.summary.FileWriter(str(tmp_path)) as writer:
        summary = tf.compat.v1.Summary()
        for name, array in arrays.items():
            summary.value.add(tag=name, tensor=tf.make_tensor_proto(array))
        summary.value.add(tag="strings", tensor=tf.make_tensor_proto([b"\xff", b""]))
        summary.value.add(tag="filled", tensor=tf.make_tensor_proto(7, shape=[2, 2]))
        writer.add_summary(summary, 0)

    tags = read(tmp_path)
    assert only(tags["strings"], "tensor")["strings"] == ["ff", ""]
    assert only(tags["filled"], "tensor")["numbers"] == ["7"] * 4
    for name, array in arrays.items():
        tensor = only(tags[name], "tensor")
        assert (tuple(tensor["shape"]), tensor["bytes"]) == (array.shape, array.tobytes().hex())
        if "complex" not in name:
            with np.errstate(invalid="ignore"):
                expected = array.astype(np.float64).reshape(-1)
            np.testing.assert_array_equal([float(n) for n in tensor["numbers"]], expected)


def test_the_single_marker_of_tensorboardx_purges_the_tags_that_go_on(tmp_path: Path) -> None:
    with tensorboardX.SummaryWriter(str(tmp_path), filename_suffix=".1") as writer:
        for step in range(10):
            writer.add_scalar("a", step, step)
            writer.add_scalar("b", step, step)
    with tensorboardX.SummaryWriter(str(tmp_path), filename_suffix=".2", purge_step=5) as writer:
        writer.add_scalar("a", 50, 5)
    tags = read(tmp_path)
    assert [event["value"] for event in tags["a"]] == ["0", "1", "2", "3", "4", "50"]
    assert [event["step"] for event in tags["b"]] == list(range(10))


def test_all_three_readers_agree_on_our_rotated_and_resumed_run(tmp_path: Path) -> None:
    interop("write-logs", tmp_path)
    assert_tensorboard_agrees(tmp_path)
    assert {tag: len(found) for tag, found in read(tmp_path).items()} == {
        "a": 700,
        "b": 600,
        "h": 6,
    }

    files = sorted(str(path) for path in tmp_path.iterdir())
    events = map(tf.compat.v1.Event.FromString, tf.data.TFRecordDataset(files).as_numpy_iterator())
    logged = [v.simple_value for event in events for v in event.summary.value if v.tag == "a"]
    assert len(files) > 2
    assert logged == [*range(1000), *range(1200, 1400, 2)]


def test_export_and_diff_see_through_the_encoding(tmp_path: Path) -> None:
    write_with_tensorboardx(tmp_path / "x")
    writer = tf.summary.create_file_writer(str(tmp_path / "tf"))
    with writer.as_default():
        for step, value in enumerate(SCALARS):
            tf.summary.scalar("loss", value, step)
    writer.close()

    assert "the same: 7 values" in tensorlog("diff", tmp_path / "x", tmp_path / "tf", "--tag=loss")
    rows = list(csv.DictReader(io.StringIO(tensorlog("export", tmp_path))))
    assert [row["run"] for row in rows] == ["tf"] * 7 + ["x"] * 7
    found = [float(row["value"]) for row in rows]
    np.testing.assert_array_equal(found, np.array(SCALARS * 2, np.float32))


@pytest.mark.parametrize("write", [write_with_tensorflow, write_with_tensorboardx])
def test_tensorboard_reads_all_of_a_compacted_copy(tmp_path: Path, write: Any) -> None:
    logs, copy = tmp_path / "logs", tmp_path / "copy"
    write(logs)
    assert tensorlog("check", logs) == "0 problems in 1 run\n"
    expected = load(logs)

    [file] = logs.iterdir()
    file.write_bytes(bytes(64) + file.read_bytes())
    assert not load(logs)
    assert "byte 0" in tensorlog("check", logs, status=1)

    subprocess.run([COMMAND, "compact", logs, copy], check=True)
    # As text, in which a NaN equals a NaN.
    assert repr(load(copy)) == repr(expected)


def test_compact_carries_over_the_embeddings_of_tensorboardx(tmp_path: Path) -> None:
    logs, copy = tmp_path / "logs", tmp_path / "copy"
    with tensorboardX.SummaryWriter(str(logs)) as writer:
        writer.add_embedding(np.eye(2), ["a", "b"], global_step=3, tag="mots/é")
    tensorlog("compact", logs, copy)

    def side_files(root: Path) -> dict[Path, bytes]:
        files = [path for path in root.rglob("*") if path.suffix in (".tsv", ".pbtxt")]
        return {path.relative_to(root): path.read_bytes() for path in files}

    assert len(side_files(logs)) == 3
    assert side_files(copy) == side_files(logs)
