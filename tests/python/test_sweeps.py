"""The HParams table over runs that differ, a meter's histograms, and the CartPole example."""

import numpy as np
import pytest
from board import Board
from programs import example, fixture, run

STATUSES = ["STATUS_UNKNOWN", "STATUS_SUCCESS"]


@pytest.fixture(scope="module")
def log_dir(tmp_path_factory):
    log_dir = tmp_path_factory.mktemp("sweep")
    [warning] = run(fixture("sweep"), log_dir / "sweep").stderr.splitlines()
    assert '"diverged": 5 of 5 values are NaN' in warning
    assert run(example("cartpole"), "0.02", "3", log_dir / "cartpole").stderr == ""
    return log_dir


@pytest.fixture(scope="module")
def board(log_dir, loader):
    board = Board(log_dir, loader)
    yield board
    board.stop()


def metrics(row):
    return {metric["name"]["tag"]: metric["value"] for metric in row["metricValues"]}


def sorted_rows(board, column, order):
    columns = [{"hparam": column, "order": order}]
    query = {"allowedStatuses": STATUSES, "sliceSize": 99, "colParams": columns}
    return board.post("hparams/session_groups", query)["sessionGroups"]


def test_every_column_sorts_whatever_stands_in_for_a_number(board):
    columns = {it["name"]: it for it in board.post("hparams/experiment", {})["hparamInfos"]}
    assert columns["clip"]["domainInterval"] == {"minValue": 0.5, "maxValue": 10}
    for name in columns:
        for order in ["ORDER_ASC", "ORDER_DESC"]:
            values = [row["hparams"].get(name) for row in sorted_rows(board, name, order)]
            given = [value for value in values if value is not None]
            assert given == sorted(given, reverse=order == "ORDER_DESC")
            assert len(values) == len(board.hparams())

    rows = board.hparams()
    texts = {"none": "None", "nan": "NaN", "infinite": "inf", "huge": str(2**64 - 1)}
    for name, text in texts.items():
        assert rows[f"sweep/{name}"]["hparams"] == {"clip (as text)": text}


def test_named_metrics_come_first_and_hide_no_column(board):
    experiment, rows = board.post("hparams/experiment", {}), board.hparams()
    tags = [it["name"]["tag"] for it in experiment["metricInfos"]]
    assert tags[:3] == ["#key/return", "#key/valid/loss", "#key/wins"]
    assert {"A", "Score", "return", "wins"} <= set(tags)
    assert {"lr", "momentum", "seed"} <= {it["name"] for it in experiment["hparamInfos"]}
    named = metrics(rows["sweep/named"])
    assert (named["#key/return"], named["#key/valid/loss"]) == (200, 0.25)
    assert metrics(rows["sweep/other"]) == {"#key/wins": 3, "wins": 3}


def test_a_group_shows_one_seed_beside_the_mean_of_all(board):
    """The manual warns of this."""
    row = board.hparams()["seeds"]
    assert row["hparams"]["seed"] in [1, 2, 3]
    assert metrics(row) == {"Score": 20}


def test_a_meters_histograms_have_the_right_quantiles(board):
    position = np.arange(300_000.0)
    noise = position * 7919 % 1009 / 1009
    streams = {
        "drifting": noise + np.exp(position / 30_000),
        "narrow": 1 + noise / 1000,
        "zeros_first": np.where(position < 120_000, 0, noise - 0.3),
    }
    assert board.tags("histograms")["sweep/histograms"].keys() == streams.keys()
    assert board.scalars("sweep/histograms", "non_finite/diverged") == [(1, 5)]
    for tag, values in streams.items():
        [(_, rows)] = board.histograms("sweep/histograms", tag)
        assert sum(count for *_, count in rows) == len(values)
        # The Python loader rounds edges to f32.
        assert [rows[0][0], rows[-1][1]] == pytest.approx([values.min(), values.max()], rel=1e-7)
        [(*_, drawn)] = board.get("distributions/distributions", run="sweep/histograms", tag=tag)
        for share, value in drawn[1:-1]:
            low, high = np.quantile(values, [share / 1e4 - 0.005, share / 1e4 + 0.005])
            assert low - 1e-30 <= value <= high + 1e-30, (tag, share)


def test_cartpole_learns_and_no_point_is_hidden(board):
    name = "cartpole/lr=0.02/seed=3"
    steps, returns = zip(*board.scalars(name, "return"), strict=True)
    assert steps == tuple(range(1, 101))
    assert returns[0] < 40 and np.mean(returns[-10:]) > 400
    # This route serves a sample of the histograms, whatever the server keeps.
    lengths = board.histograms(name, "episodes/lengths")
    totals = {(step, sum(count for *_, count in rows)) for step, rows in lengths}
    assert len(totals) > 50 and totals <= set(board.scalars(name, "episodes/count"))
    row = board.hparams()[name]
    assert row["hparams"] == {"lr": 0.02, "seed": 3}
    assert metrics(row)["#key/return"] == returns[-1]
