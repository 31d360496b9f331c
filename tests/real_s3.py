"""A bucket on the real S3 server that `.ci/with-s3` starts."""

import os
import uuid

from ray_ser.storage.filesystem import resolve

ENDPOINT = os.environ.get("RAY_SER_TEST_S3")


def new_bucket(monkeypatch, endpoint=ENDPOINT):
    """Point this process and its children at the server, and return the URL of a new bucket."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-secret")
    url = f"s3://test-{uuid.uuid4().hex[:12]}"
    filesystem, bucket = resolve(url)
    filesystem.call_s3("create_bucket", Bucket=bucket)
    return url
