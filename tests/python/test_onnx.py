"""Models that PyTorch exported. What TensorBoard serves is compared with what `onnx` reads."""

from collections import Counter

import onnx
import onnx.inliner
import pytest
from board import Board
from google.protobuf import text_format
from programs import ROOT, fixture, run
from tensorboard.compat.proto import graph_pb2

MODELS = ROOT / "tests/onnx/models"


@pytest.fixture(scope="module")
def graphs(loader, tmp_path_factory):
    """For each model, the nodes that TensorBoard serves, by name."""
    log_dir = tmp_path_factory.mktemp("onnx")
    run(fixture("onnx"), log_dir, *MODELS.iterdir())
    board = Board(log_dir, loader)
    try:
        texts = {
            name: board.fetch("graphs/graph", run=name)[1] for name in board.get("graphs/info")
        }
    finally:
        board.stop()
    parsed = {name: text_format.Parse(text, graph_pb2.GraphDef()) for name, text in texts.items()}
    return {name: {node.name: node for node in graph.node} for name, graph in parsed.items()}


def sizes(node, output=0):
    return [dim.size for dim in node.attr["_output_shapes"].list.shape[output].dim]


def op(node):
    return "Const" if node.op_type == "Constant" else node.op_type


@pytest.mark.parametrize("name", ["dynamo", "traced"])
def test_every_node_edge_and_shape_is_there(graphs, name):
    graph = onnx.load(MODELS / f"{name}.onnx").graph
    served = list(graphs[name].values())
    weights, inputs = len(graph.initializer), len(graph.input)
    assert [node.op for node in served] == (
        ["Const"] * weights + ["Input"] * inputs + [*map(op, graph.node), "Output"]
    )

    made = [[value.name] for value in [*graph.initializer, *graph.input]]
    made += [node.output for node in graph.node]
    makers = {
        value: (node, index)
        for node, values in zip(served[:-1], made, strict=True)
        for index, value in enumerate(values)
    }
    used = [node.input for node in graph.node] + [[graph.output[0].name]]
    for node, values in zip(served[weights + inputs :], used, strict=True):
        sources = [makers[value] for value in values]
        assert node.input == [f"{maker.name}:{i}" if i else maker.name for maker, i in sources]

    for weight in graph.initializer:
        assert sizes(*makers[weight.name]) == weight.dims
    for value in [*graph.input, *graph.value_info, *graph.output]:
        dims = value.type.tensor_type.shape.dim
        assert sizes(*makers[value.name]) == [-1 if d.dim_param else d.dim_value for d in dims]
    assert graphs[name]["tokens"].attr["output"].s == b"int64[batch, 5]"


@pytest.mark.parametrize("name", ["dynamo", "traced"])
def test_modules_are_boxes(graphs, name):
    def boxes(wanted):
        return [path.rpartition("/")[0] for path, n in graphs[name].items() if n.op == wanted]

    assert boxes("LayerNormalization") == ["blocks.0/norm", "blocks.1/norm"]
    # The newer exporter does not say which module its Split is in.
    assert boxes("Split") == boxes("Softmax") == ["blocks.0/attention", "blocks.1/attention"]


def test_each_call_of_a_function_is_a_box(graphs):
    model = onnx.inliner.inline_local_functions(onnx.load(MODELS / "functions.onnx"))
    nodes = graphs["functions"].values()
    drawn = Counter(node.op for node in nodes)
    extra = {"Block": 2, "Attention": 2, "Input": 1, "Output": 1}
    extra["Const"] = len(model.graph.initializer)
    assert drawn == Counter(map(op, model.graph.node)) + Counter(extra)

    first, second = [node.name for node in nodes if node.op == "Block"]
    norms = [node for node in nodes if node.op == "LayerNormalization"]
    assert norms[1].name.startswith(f"{second}/") and norms[1].input[0] == first


def test_subgraphs_are_boxes(graphs):
    nodes = graphs["loop"]
    assert nodes["Loop/body/If/else_branch/Neg"].input == ["Loop/body/x.15"]
    assert nodes["Loop/body/x.15"].input == ["x.1"]
    assert "Loop/body/If/else_branch/Neg" in nodes["Loop/body/If"].input

    tanh = graphs["branches"]["cond__0/else_branch/tanh"]
    assert sizes(tanh) == [1, 2, 4, 4]


def test_no_weight_is_logged(tmp_path):
    run(fixture("onnx"), tmp_path, MODELS / "traced.onnx")
    (log,) = [path.read_bytes() for path in (tmp_path / "traced").iterdir()]
    weights = [weight.raw_data for weight in onnx.load(MODELS / "traced.onnx").graph.initializer]
    assert len(weights) > 10 and not any(weight[:8] in log for weight in weights)
