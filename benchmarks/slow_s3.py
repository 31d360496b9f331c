"""The MinIO server of `.ci/with-s3`, behind a proxy on loopback that delays each request."""

import os
import re
import select
import socket
import socketserver
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import s3fs

DELAY_S = 0.05
_REQUEST = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /")


class _Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        server = urlsplit(os.environ["RAY_SER_TEST_S3"])
        with suppress(ConnectionError), socket.create_connection((server.hostname, server.port)) as far:
            for end in (self.request, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (source := select.select([self.request, far], [], [])[0][0]).recv(2**20):
                if source is not far and _REQUEST.match(data):
                    time.sleep(DELAY_S)
                (self.request if source is far else far).sendall(data)


@contextmanager
def slow_bucket(folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """A new bucket with the folder's files under `in/`, and the environment that reaches it slowly."""
    if "RAY_SER_TEST_S3" not in os.environ:
        raise SystemExit("this needs an S3 server: run it under .ci/with-s3")
    os.environ.update(
        AWS_ENDPOINT_URL=os.environ["RAY_SER_TEST_S3"],
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    s3, bucket = s3fs.S3FileSystem(), f"slow-{uuid.uuid4().hex[:12]}"
    s3.call_s3("create_bucket", Bucket=bucket)
    s3.put(f"{folder}/", f"{bucket}/in/", recursive=True)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield (
                f"s3://{bucket}",
                os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.server_address[1]}"},
            )
        finally:
            proxy.shutdown()
