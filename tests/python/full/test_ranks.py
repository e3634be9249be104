"""Eight processes under the real launchers of Open MPI and MPICH."""

import json
import os

import pytest
from programs import fixture, ramp, run


def open_mpi():
    command = ["mpirun", "-np", "8", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"]
    return command + (["--allow-run-as-root"] if os.geteuid() == 0 else [])


def mpich():
    return ["mpiexec.hydra", "-n", "8", "-launcher", "fork", "-iface", "lo"]


@pytest.fixture
def launch(loader):
    """One launcher for each loader, since the loader cannot matter to the launcher."""
    launcher = open_mpi() if loader == "rust" else mpich()

    def start(log_dir, ranks, **inherited):
        settings = {"ranks": ranks, "only": {"call": "ramp", "tag": "x", "count": 50}}
        variables = [f"{name}={value}" for name, value in inherited.items()]
        run(*launcher, "env", *variables, fixture("driver"), log_dir, json.dumps(settings))

    return start


def test_only_the_first_rank_logs(launch, serve, tmp_path):
    # Under Slurm, every rank on a node inherits the same SLURM_PROCID from the launcher's daemon.
    launch(tmp_path, "first", SLURM_PROCID=0)
    assert len(list(tmp_path.iterdir())) == 1
    assert serve(tmp_path).scalars(".", "x") == ramp(50)


def test_each_rank_gets_a_run(launch, serve, tmp_path):
    launch(tmp_path, "each")
    board = serve(tmp_path)
    runs = [f"rank{rank}" for rank in range(8)]
    assert sorted(board.tags("scalars")) == runs
    assert [board.scalars(name, "x") for name in runs] == [ramp(50)] * 8
