"""Our .proto files against the descriptors in the installed TensorBoard."""

import os

from google.protobuf import descriptor_pb2, descriptor_pool, struct_pb2
from programs import ROOT, fixture, run
from tensorboard.compat.proto import event_pb2, graph_pb2
from tensorboard.plugins.audio import plugin_data_pb2 as audio
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.hparams import plugin_data_pb2 as hparams
from tensorboard.plugins.mesh import plugin_data_pb2 as mesh
from tensorboard.plugins.pr_curve import plugin_data_pb2 as pr_curve

ROOTS = [
    event_pb2.Event,
    graph_pb2.GraphDef,
    audio.AudioPluginData,
    hparams.HParamsPluginData,
    layout_pb2.Layout,
    mesh.MeshPluginData,
    pr_curve.PrCurvePluginData,
    struct_pb2.Value,
]


def compare(ours, theirs, seen):
    assert ours.name == theirs.name
    if ours.full_name in seen:
        return
    seen.add(ours.full_name)
    for field in ours.fields:
        other = theirs.fields_by_name[field.name]
        assert facts(field) == facts(other), field.full_name
        if field.message_type:
            compare(field.message_type, other.message_type, seen)
        if field.enum_type:
            for value in field.enum_type.values:
                assert value.number == other.enum_type.values_by_name[value.name].number


def facts(field):
    oneof = field.containing_oneof and field.containing_oneof.name
    return field.number, field.type, field.is_repeated, oneof


def test_every_field_matches(tmp_path):
    protos = ROOT / "proto"
    run(fixture("descriptors"), protos, tmp_path / "set")
    files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    assert sorted(file.name for file in files) == sorted(os.listdir(protos))
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)

    seen = set()
    for root in ROOTS:
        theirs = root.DESCRIPTOR
        compare(pool.FindMessageTypeByName(f"tensorlog.{theirs.name}"), theirs, seen)
    assert {f"tensorlog.{message.name}" for file in files for message in file.message_type} <= seen
