"""A stock TensorBoard server, and what it serves."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

# Each loader logs one of these whenever it has read all that there is.
LOADED = re.compile("Finished load cycle|TensorBoard done reloading")
KEEP_EVERYTHING = ",".join(f"{plugin}=1000000" for plugin in ("scalars", "histograms", "images"))


def wait_for(probe, what, seconds=120):
    """Polls until `probe` gives something true. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Board:
    """Serves `log_dir` with the "rust" or the "python" loader, and has read it once."""

    def __init__(self, log_dir, loader, env=None):
        self.loader = loader
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        command = [sys.executable, "-m", "tensorboard.main", f"--logdir={log_dir}"]
        command += ["--host=127.0.0.1", "--port=0", "--reload_interval=1", "--verbosity=0"]
        command += [f"--samples_per_plugin={KEEP_EVERYTHING}"]
        if loader == "rust":
            # By default this loader accepts a record whose data has the wrong checksum.
            command += ["--load_fast=true", "--extra_data_server_flags=--checksum"]
        else:
            command += ["--load_fast=false"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command, stdout=log, stderr=log, env=env, start_new_session=True
            )
        try:
            address = re.compile(r"at (http://127\.0\.0\.1:\d+)/")
            self.url = wait_for(lambda: address.search(self._output()), "the server")[1]
            self._wait_for_loads(1)
        except BaseException:
            self.stop()
            raise

    def _output(self):
        output = self._log.read_text(errors="replace")
        assert self._process.poll() is None, f"TensorBoard has stopped:\n{output}"
        return output

    def _loads(self):
        return len(LOADED.findall(self._output()))

    def _wait_for_loads(self, count):
        wait_for(lambda: self._loads() >= count, "TensorBoard to read the logs")

    def reload(self):
        """Returns once the server has read everything written before this call."""
        self._wait_for_loads(self._loads() + 2)

    def stop(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._scratch.cleanup()

    def fetch(self, route, body=None, **params):
        """The content type and bytes at a route below /data/plugin/."""
        url = f"{self.url}/data/plugin/{route}" + (f"?{urlencode(params)}" if params else "")
        data = None if body is None else json.dumps(body).encode()
        request = Request(url, data, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return response.headers.get_content_type(), response.read()

    def get(self, route, **params):
        return json.loads(self.fetch(route, **params)[1])

    def post(self, route, body):
        return json.loads(self.fetch(route, body)[1])

    def tags(self, plugin):
        """For each run, its tags and their metadata."""
        return self.get(f"{plugin}/tags")

    def scalars(self, run, tag):
        """A list of (step, value)."""
        points = self.get("scalars/scalars", run=run, tag=tag)
        return [(step, float(value)) for _, step, value in points]

    def histograms(self, run, tag):
        """A list of (step, rows), where a row is [left, right, count]."""
        points = self.get("histograms/histograms", run=run, tag=tag)
        return [(step, rows) for _, step, rows in points]

    def image(self, run, tag):
        """The content type and bytes of the tag's last image."""
        query = self.get("images/images", run=run, tag=tag, sample=0)[-1]["query"]
        return self.fetch(f"images/individualImage?{query}")

    def hparams(self):
        """The rows of the HParams table, by run."""
        statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS", "STATUS_FAILURE", "STATUS_RUNNING"]
        reply = self.post("hparams/session_groups", {"allowedStatuses": statuses, "sliceSize": 99})
        return {group["name"]: group for group in reply["sessionGroups"]}
