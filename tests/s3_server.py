"""An S3 server on loopback."""

import logging
import uuid

import pytest


@pytest.fixture(scope="session")
def s3_endpoint():
    """The server's address. It stays in the environment, so that child processes reach it too."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        for name in ("AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
            patch.delenv(name, raising=False)
        yield endpoint
    server.stop()


@pytest.fixture
def s3_bucket(s3_endpoint):
    """The s3:// URL of a new, empty bucket."""
    from ray_ser.storage.filesystem import resolve

    url = f"s3://test-{uuid.uuid4().hex[:12]}"
    filesystem, bucket = resolve(url)
    filesystem.call_s3("create_bucket", Bucket=bucket)
    return url
