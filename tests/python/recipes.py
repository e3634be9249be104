"""A small sweep from tensorboardX, and the manual's recipes for loading its exports."""

import os
import re

import numpy as np
from programs import COMMAND, ROOT, run
from tensorboardX import SummaryWriter

# Longer than the part of a file from which polars guesses its types.
LENGTH = 150


def write_job(folder, hparams, points):
    """As PyTorch users do it: the hyperparameters go into a child directory at the end."""
    with SummaryWriter(str(folder)) as writer:
        for step, value in points:
            writer.add_scalar("return", value, int(step))
        if hparams:
            writer.add_hparams(hparams, {})


def write_awkward_sweep(root):
    """Runs whose names look like a number and a missing value. The second diverges at its end."""
    healthy = [step / 4 for step in range(LENGTH)]
    values = {"007": healthy, "NA": [*healthy, np.inf, -np.inf, np.nan]}
    for lr, (name, curve) in zip([1, 0.5], values.items(), strict=True):
        write_job(root / "runs" / name, {"lr": lr, "optimizer": "adam"}, enumerate(curve))
    return values


def follow_recipe(root, file, library):
    """Runs the cookbook's command that writes `file`, then its line that loads it."""
    cookbook = (ROOT / "docs/cookbook.md").read_text()
    [command] = re.findall(rf"^tensorlog (export .* --out {file})$", cookbook, re.MULTILINE)
    run(COMMAND, *command.split(), cwd=root)
    [block] = re.findall(rf"```python\n(import {library} .*?)```", cookbook, re.DOTALL)
    imports, *recipes = block.split("\n\n")
    [recipe] = [recipe for recipe in recipes if f'"{file}"' in recipe]
    names = {}
    exec(f"{imports}\n{recipe}".replace(f'"{file}"', repr(os.fspath(root / file))), names)
    return names["frame"]


def assert_recipe_loads(root, file, library):
    values = write_awkward_sweep(root)
    frame = follow_recipe(root, file, library)
    assert list(frame["run"]) == [name for name, curve in values.items() for _ in curve]
    column = frame["return" if "wide" in file else "value"].to_numpy()
    assert column.dtype == np.float64
    np.testing.assert_array_equal(column, np.concatenate(list(values.values())))
    assert frame["step"].to_numpy().dtype == np.int64
    assert set(frame["lr"]) == {1, 0.5}
    return frame
