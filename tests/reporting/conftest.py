import pytest

from tests.filled_output import FilledOutput


@pytest.fixture
def archive(tmp_path):
    return FilledOutput(tmp_path / "output")


@pytest.fixture
def s3_archive(s3_bucket):
    return FilledOutput(f"{s3_bucket}/output")
