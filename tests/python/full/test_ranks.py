"""Eight processes under a real mpirun."""

import json
import os

from programs import fixture, ramp, run


def launch(log_dir, ranks, **inherited):
    settings = {"ranks": ranks, "only": {"call": "ramp", "tag": "x", "count": 50}}
    command = ["mpirun", "-np", "8", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]
    command += ["--allow-run-as-root"] if os.geteuid() == 0 else []
    command += [word for name, value in inherited.items() for word in ("-x", f"{name}={value}")]
    run(*command, fixture("driver"), log_dir, json.dumps(settings))


def test_only_the_first_rank_logs(serve, tmp_path):
    # Under Slurm, every rank on a node inherits the same SLURM_PROCID from mpirun's daemon.
    launch(tmp_path, "first", SLURM_PROCID=0)
    assert len(list(tmp_path.iterdir())) == 1
    assert serve(tmp_path).scalars(".", "x") == ramp(50)


def test_each_rank_gets_a_run(serve, tmp_path):
    launch(tmp_path, "each")
    board = serve(tmp_path)
    runs = [f"rank{rank}" for rank in range(8)]
    assert sorted(board.tags("scalars")) == runs
    assert [board.scalars(name, "x") for name in runs] == [ramp(50)] * 8
