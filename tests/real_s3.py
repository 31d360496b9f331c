"""A bucket on the real S3 server that `.ci/with-s3` starts."""

import os
import uuid

from ray_ser.storage.filesystem import resolve

ENDPOINT = os.environ.get("RAY_SER_TEST_S3")
SETTINGS = {"AWS_ENDPOINT_URL": ENDPOINT, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"}


def use_real_s3(monkeypatch):
    """Point this process and its children at the server, and return the URL of a new bucket."""
    for name, value in SETTINGS.items():
        monkeypatch.setenv(name, value)
    url = f"s3://test-{uuid.uuid4().hex[:12]}"
    filesystem, bucket = resolve(url)
    filesystem.call_s3("create_bucket", Bucket=bucket)
    return url
