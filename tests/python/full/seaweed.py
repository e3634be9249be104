"""A real S3 server on the loopback address, which can be stopped and started again."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack

import boto3
from board import wait_for
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BUCKET = "logs"
KEY_ID, SECRET = "test-key-id", "test-secret-key"
CLOUD_VARIABLES = ("AWS_", "S3_", "GOOGLE_", "GCE_", "CLOUDSDK_", "STORAGE_EMULATOR", "SERVICE_ACC")
PORT_FLAGS = [
    f"-{part}.port{protocol}"
    for part in ("s3", "master", "volume", "filer")
    for protocol in ("", ".grpc")
]


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def environment_without_clouds():
    """So that no client can find a real account, or go looking for one."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(CLOUD_VARIABLES) and not name.lower().endswith("_proxy")
    }
    no_files = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    return kept | no_files | {"AWS_EC2_METADATA_DISABLED": "true"}


class Seaweed:
    def __init__(self, root):
        self._root = root
        self._ports = dict(zip(PORT_FLAGS, free_ports(len(PORT_FLAGS)), strict=True))
        credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (root / "s3.json").write_text(json.dumps({"identities": [identity]}))

        endpoint = f"http://127.0.0.1:{self._ports['-s3.port']}"
        self.env = environment_without_clouds() | {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "S3_ENDPOINT": endpoint,
        }
        self._client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=Config(retries={"total_max_attempts": 1}, proxies={}, read_timeout=5),
        )

    def start(self):
        command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."]
        command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.preStopSeconds=0"]
        command += [f"{flag}={port}" for flag, port in self._ports.items()]
        with (self._root / "log").open("a") as log:
            self._process = subprocess.Popen(
                command, cwd=self._root, stdout=log, stderr=log, env=environment_without_clouds()
            )
        wait_for(self._takes_uploads, "the S3 server")

    def _takes_uploads(self):
        assert self._process.poll() is None, (self._root / "log").read_text()
        try:
            if not self._client.list_buckets()["Buckets"]:
                self._client.create_bucket(Bucket=BUCKET)
            return self._client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes")
        except (BotoCoreError, ClientError):
            return False

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _objects(self, prefix):
        return self._client.list_objects_v2(Bucket=BUCKET, Prefix=f"{prefix}/").get("Contents", [])

    def sizes(self, prefix):
        """The size of each object below `prefix`, in order of name."""
        return [entry["Size"] for entry in self._objects(prefix)]

    def download(self, prefix, folder):
        for entry in self._objects(prefix):
            path = folder / entry["Key"].removeprefix(f"{prefix}/")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._client.download_file(BUCKET, entry["Key"], path)
