"""Histograms of awkward distributions, judged by TensorBoard's own quantiles."""

import numpy as np
import pytest
from programs import Driver

COUNT = 200_000
random = np.random.default_rng(0)
DISTRIBUTIONS = {
    "normal": random.normal(size=COUNT),
    "outlier": np.append(random.normal(size=COUNT), 1000),
    "log-normal": random.lognormal(sigma=2, size=COUNT),
    "cauchy": random.standard_cauchy(size=COUNT),
    "relu": np.maximum(random.normal(size=COUNT), 0),
    "narrow": 1 + random.normal(scale=0.001, size=COUNT),
    "flat": random.uniform(100, 101, size=1000),
}
SMALL = {
    "equal": ([5, 5, 5, 5], [[5, 5, 4]]),
    "diverging": ([np.nan, 3, np.inf], [[3, 3, 1]]),
}
WITHOUT_FINITE_VALUES = {"empty": [], "diverged": [np.nan] * 3}


@pytest.fixture(scope="module")
def log_dir(tmp_path_factory):
    root = tmp_path_factory.mktemp("histograms")
    inputs = DISTRIBUTIONS | {name: values for name, (values, _) in SMALL.items()}
    inputs |= WITHOUT_FINITE_VALUES
    with Driver(root / "logs") as driver:
        for name, values in inputs.items():
            np.asarray(values, dtype="<f4").tofile(root / "values")
            driver.call("histogram", tag=name, file=str(root / "values"))
    (warning,) = driver.reports
    assert '"diverging": 2 of 3 values are NaN or infinite at step 0' in warning
    return root / "logs"


def test_values_that_are_not_finite_are_counted_and_never_drawn(serve, log_dir):
    board = serve(log_dir)
    for plugin in ["histograms", "distributions"]:
        assert board.tags(plugin)["."].keys() == DISTRIBUTIONS.keys() | SMALL.keys()
    counts = {tag: board.scalars(".", tag) for tag in board.tags("scalars")["."]}
    assert counts == {"non_finite/diverging": [(0, 2)], "non_finite/diverged": [(0, 3)]}


def test_both_pictures_are_right(serve, log_dir):
    board = serve(log_dir)
    for name, (_, rows) in SMALL.items():
        assert board.histograms(".", name) == [(0, rows)]

    for name, values in DISTRIBUTIONS.items():
        values = values.astype(np.float32).astype(float)
        ((_, _, served),) = board.get("distributions/distributions", run=".", tag=name)
        basis_points, drawn = np.array(served)[1:-1].T
        true = np.quantile(values, basis_points / 10_000)
        assert np.abs(drawn - true).max() <= 0.01 * (true[-1] - true[0]), name

        ((_, rows),) = board.histograms(".", name)
        left, right, count = np.array(rows).T
        assert (left[0], right[-1], count.sum()) == (values.min(), values.max(), len(values))
        true_bins, edges = np.histogram(values, 30)
        # The browser spreads each bucket evenly between its edges.
        width = np.maximum(right - left, 1e-300)
        below = [(count * np.clip((edge - left) / width, 0, 1)).sum() for edge in edges[1:-1]]
        drawn_bins = np.diff([0, *below, len(values)])
        assert np.abs(drawn_bins - true_bins).sum() / 2 <= 0.02 * len(values), name
