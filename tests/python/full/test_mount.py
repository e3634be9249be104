"""A real rclone mount, on which a file can be written only once, from start to end."""

import subprocess

import pytest
from board import wait_for
from programs import Driver, ramp

SUB_RUNS = [f"run{index}" for index in range(40)]


@pytest.fixture
def mount(tmp_path, request):
    """The mount, and the directory in which rclone stores its files."""
    mounted, stored, config = tmp_path / "mounted", tmp_path / "stored", tmp_path / "config"
    mounted.mkdir()
    stored.mkdir()
    config.touch()
    command = ["rclone", "--config", config, "--cache-dir", tmp_path / "cache", "mount"]
    with subprocess.Popen([*command, stored, mounted, *getattr(request, "param", [])]) as rclone:
        try:
            wait_for(lambda: rclone.poll() is not None or mounted.is_mount(), "the mount")
            assert mounted.is_mount()
            yield mounted, stored
        finally:
            rclone.terminate()


@pytest.mark.parametrize(("sync_step", "most_files"), [(None, 2), (60, 3)])
def test_forty_sub_runs_lose_nothing(mount, serve, sync_step, most_files):
    mounted, stored = mount
    with Driver(mounted / "run") as writer:
        for step in range(100):
            writer.call("each_run", runs=SUB_RUNS, tag="x", step=step)
            writer.call("ramp", tag="x", step=step, count=1)
            if step == sync_step:
                writer.call("sync")
            elif step % 25 == 0:
                writer.call("flush")
    assert writer.reports == []

    board = serve(stored / "run")
    for run in [".", *SUB_RUNS]:
        assert board.scalars(run, "x") == ramp(100)
        assert len(list((stored / "run" / run).glob("*tfevents*"))) <= most_files


def test_a_run_resumes_rotates_and_logs_embeddings(mount, serve):
    mounted, stored = mount
    for start in [0, 500]:
        with Driver(mounted / "run", rotate_bytes=8000) as writer:
            writer.call("ramp", tag="x", step=start, count=500)
            writer.call("embedding", tag="e", step=start, value=1)
        assert writer.reports == []

    board = serve(stored / "run")
    assert board.scalars(".", "x") == ramp(1000)
    embeddings = board.get("projector/info", run=".")["embeddings"]
    assert [embedding["tensorName"] for embedding in embeddings] == ["e:00000", "e:00500"]


@pytest.mark.parametrize(
    "mount", [["--vfs-cache-mode=writes", "--vfs-write-back=0"]], indirect=True
)
def test_with_a_cache_and_no_delay_a_sync_stores_the_events(mount, serve):
    mounted, stored = mount
    with Driver(mounted / "run") as writer:
        for start in [0, 10]:
            writer.call("ramp", tag="x", step=start, count=10)
            writer.call("sync")
        assert serve(stored / "run").scalars(".", "x") == ramp(20)
    assert writer.reports == []


def test_starting_another_program_loses_nothing(mount, serve):
    mounted, stored = mount
    with Driver(mounted / "run") as writer:
        for start in [0, 10, 20]:
            writer.call("ramp", tag="x", step=start, count=10)
            writer.call("flush")
            writer.call("start_a_program")
    assert writer.reports == []
    assert serve(stored / "run").scalars(".", "x") == ramp(30)
