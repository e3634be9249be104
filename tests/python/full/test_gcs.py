"""Logging to gs://, against a stand-in for the few calls of Google's XML API that we make."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from programs import COMMAND, Driver, ramp, run
from seaweed import environment_without_clouds


class Bucket(BaseHTTPRequestHandler):
    def key(self):
        return unquote(urlsplit(self.path).path).removeprefix("/logs").removeprefix("/")

    def answer(self, status, body, **headers):
        self.send_response(status)
        headers |= {"Last-Modified": self.date_time_string(), "ETag": '"1"'}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_PUT(self):
        self.server.objects[self.key()] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200, b"")

    def do_HEAD(self):
        self.answer(200, self.server.objects[self.key()])

    def do_GET(self):
        if not self.key():
            return self.answer(200, self.listing(parse_qs(urlsplit(self.path).query)["prefix"][0]))
        whole = self.server.objects[self.key()]
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        span = {"Content-Range": f"bytes {first}-{last}/{len(whole)}"}
        self.answer(206, whole[first : last + 1], **span)

    def listing(self, prefix):
        entries = [
            f"<Contents><Key>{key}</Key><Size>{len(body)}</Size>"
            "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            for key, body in self.server.objects.items()
            if key.startswith(prefix)
        ]
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.objects = {}
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_run_goes_up_and_comes_back(server, serve, tmp_path):
    # With OAuth off, the client sends a fixed token and asks no one for another.
    account = {"gcs_base_url": f"http://127.0.0.1:{server.server_port}", "disable_oauth": True}
    account |= {"client_email": "", "private_key": "", "private_key_id": ""}
    env = environment_without_clouds() | {"GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(account)}
    with Driver("gs://logs/run", env) as driver:
        for step in (0, 10):
            driver.call("ramp", tag="x", step=step, count=10)
            driver.call("flush")

    ((key, body),) = server.objects.items()
    (tmp_path / key.removeprefix("run/")).write_bytes(body)
    assert serve(tmp_path).scalars(".", "x") == ramp(20)
    run(COMMAND, "diff", "gs://logs/run", tmp_path, env=env)
