"""Logging to a real S3 server, and reading from it."""

import csv
import io
import subprocess

import pytest
from board import Board, wait_for
from programs import COMMAND, Driver, fixture, ramp, run
from seaweed import BUCKET, KEY_ID, SECRET, Seaweed

NO_TIMER = 3_600_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def prefix(request):
    return request.node.name


@pytest.fixture
def url(prefix):
    return f"s3://{BUCKET}/{prefix}"


@pytest.fixture
def serve(server):
    """Only TensorBoard's Python loader reads S3."""
    boards = []

    def start(url):
        boards.append(Board(url, "python", server.env))
        return boards[-1]

    yield start
    for board in boards:
        board.stop()


def exported(server, url, tag):
    done = run(COMMAND, "export", url, "--tag", tag, env=server.env)
    assert done.stderr == ""
    rows = csv.DictReader(io.StringIO(done.stdout))
    return [(int(row["step"]), float(row["value"])) for row in rows]


def test_tensorboard_follows_a_live_run_across_objects(server, serve, url, prefix):
    with Driver(f"{url}/run", server.env, flush_ms=NO_TIMER) as driver:
        board = serve(url)
        for flushes in range(1, 51):
            driver.call("ramp", tag="x", step=200 * (flushes - 1), count=200)
            driver.call("flush")
            if flushes % 10 == 0:
                board.reload()
                assert board.scalars("run", "x") == ramp(200 * flushes)
        assert driver.reports == []
    # An object takes twenty uploads.
    assert len(server.sizes(prefix)) == 3
    assert exported(server, url, "x") == ramp(10_000)


def test_only_the_timer_or_a_flush_uploads(server, url, prefix):
    with Driver(f"{url}/flushed", server.env, flush_ms=NO_TIMER) as driver:
        driver.call("flush")
        header_only = server.sizes(prefix)
        driver.call("ramp", tag="x", count=1000)
        assert server.sizes(prefix) == header_only
        driver.call("flush")
        assert exported(server, url, "x") == ramp(1000)

    with Driver(f"{url}/timed", server.env) as driver:
        driver.call("flush")
        header_only = server.sizes(prefix)
        driver.call("ramp", tag="y", count=5)
        wait_for(lambda: server.sizes(prefix) != header_only, "the default timer")
        assert exported(server, url, "y") == ramp(5)


def test_nothing_is_lost_in_an_outage(server, serve, url):
    with Driver(url, server.env, flush_ms=50) as driver:
        driver.call("ramp", tag="x", count=100)
        driver.call("flush")

        server.stop()
        try:
            for step in (100, 200):
                driver.call("ramp", tag="x", step=step, count=100)
                assert url in driver.attempt("flush")
        finally:
            server.start()

        driver.call("ramp", tag="x", step=300, count=100)
        wait_for(lambda: driver.attempt("flush") is None, "an upload")
    (report,) = driver.reports
    assert "retrying" in report and KEY_ID not in report and SECRET not in report
    assert exported(server, url, "x") == ramp(400)
    assert serve(url).scalars(".", "x") == ramp(400)


def test_two_writers_never_overwrite_each_other(server, url, prefix):
    with Driver(url, server.env) as first, Driver(url, server.env) as second:
        for step in range(5):
            for tag, driver in [("a", first), ("b", second)]:
                driver.call("ramp", tag=tag, step=step, count=1)
                driver.call("flush")
    assert len(server.sizes(prefix)) == 2
    assert exported(server, url, "a") == exported(server, url, "b") == ramp(5)


def test_the_variable_that_tensorboard_reads_is_enough(server, serve, url):
    env = {name: value for name, value in server.env.items() if name != "AWS_ENDPOINT_URL"}
    with Driver(url, env) as driver:
        driver.call("ramp", tag="x", count=3)
    assert serve(url).scalars(".", "x") == ramp(3)


def test_it_works_inside_an_async_runtime(server, url):
    with Driver(url, server.env, inside_runtime=True, timestamped=True) as driver:
        driver.call("ramp", tag="x", count=3)
        driver.call("flush")
    assert exported(server, url, "x") == ramp(3)


def test_resuming_sub_runs_and_embeddings(server, serve, url, prefix, tmp_path):
    with Driver(url, server.env) as driver:
        driver.call("ramp", tag="x", count=10)
        driver.call("scalars", tag="loss", step=1)
        driver.call("embedding", tag="e", step=1, value=1)
    with Driver(url, server.env, purge_step=5) as driver:
        driver.call("embedding", tag="e", step=5, value=2)

    board = serve(url)
    assert board.scalars(".", "x") == exported(server, url, "x") == ramp(5)
    assert board.scalars("loss_valid", "loss") == [(1, 0.5)]
    # TensorBoard's projector reads only local files.
    server.download(prefix, tmp_path)
    embeddings = serve(tmp_path).get("projector/info", run=".")["embeddings"]
    assert [embedding["tensorName"] for embedding in embeddings] == ["e:00001", "e:00005"]


def test_the_command_line_reads_a_bucket(server, url, tmp_path):
    with Driver(f"{url}/run", server.env) as driver:
        driver.call("ramp", tag="x", count=10)
    assert "scalar" in run(COMMAND, "ls", url, env=server.env).stdout
    run(COMMAND, "check", url, env=server.env)
    run(COMMAND, "compact", url, tmp_path, env=server.env)
    run(COMMAND, "diff", url, tmp_path, env=server.env)
    assert exported(server, tmp_path, "x") == ramp(10)


@pytest.mark.parametrize(
    ("bucket", "changes", "cause"),
    [
        ("no-such-bucket", {}, "NoSuchBucket"),
        (BUCKET, {"AWS_ACCESS_KEY_ID": "wrong-key-id"}, "403"),
        (BUCKET, {"AWS_SECRET_ACCESS_KEY": "wrong-secret-key"}, "403"),
    ],
)
def test_the_constructor_says_what_is_wrong(server, bucket, changes, cause):
    command = [fixture("driver"), f"s3://{bucket}/run", "{}"]
    done = subprocess.run(
        command, env=server.env | changes, input="", capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"s3://{bucket}/run" in done.stderr and cause in done.stderr
    assert "key-id" not in done.stderr and "secret-key" not in done.stderr
