"""Makes the files in models/ with PyTorch's two exporters. Needs torch, onnx and onnxscript.

The files are committed, so that the tests need no PyTorch. They were made with PyTorch 2.13.
"""

from pathlib import Path

import onnx
import torch
from torch import nn

WIDTH = 4


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(x).split(WIDTH, -1)
        return self.out((q @ k.transpose(1, 2) / 2).softmax(-1) @ v)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = Attention()
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 8), nn.ReLU(), nn.Linear(8, WIDTH))

    def forward(self, x):
        x = x + self.attention(self.norm(x))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(10, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(2))
        self.head = nn.Linear(WIDTH, 10)

    def forward(self, tokens):
        x = self.embed(tokens)
        for block in self.blocks:
            x = block(x)
        return self.head(x)


class Loop(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.Linear(WIDTH, WIDTH)

    def forward(self, x, count: int):
        for _ in range(count):
            x = self.cell(x) if x.sum() > 0 else -x
        return x


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU())
        self.left = nn.Linear(WIDTH, WIDTH)
        self.right = nn.Linear(WIDTH, WIDTH)

    def forward(self, image):
        x = self.stem(image)
        return torch.cond(x.sum() > 0, lambda x: self.left(x), lambda x: self.right(x).tanh(), (x,))


def forget_paths(graph):
    """Stack traces name the files of the machine that exported the model."""
    for node in graph.node:
        for entry in node.metadata_props:
            if entry.key == "pkg.torch.onnx.stack_trace":
                entry.value = ""
        for attribute in node.attribute:
            forget_paths(attribute.g)


def export(name, module, inputs, **options):
    path = Path(__file__).parent / "models" / f"{name}.onnx"
    torch.onnx.export(module.eval(), inputs, path, external_data=False, verbose=False, **options)
    model = onnx.load(path)
    forget_paths(model.graph)
    onnx.save(model, path)


torch.manual_seed(0)
tokens = (torch.zeros(2, 5, dtype=torch.long),)
names = {"input_names": ["tokens"], "output_names": ["logits"]}
export("dynamo", Transformer(), tokens, dynamic_shapes=({0: "batch"},), **names)
export("branches", Branches(), (torch.ones(1, 1, 6, 6),))

names["dynamo"] = False
export("traced", Transformer(), tokens, dynamic_axes={"tokens": {0: "batch"}}, **names)
export("functions", Transformer(), tokens, export_modules_as_functions={Block, Attention}, **names)
export("loop", torch.jit.script(Loop()), (torch.ones(WIDTH), 3), dynamo=False)
