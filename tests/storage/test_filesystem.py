"""Failures of storage, from a server that answers as S3 does when it is in trouble."""

import http.server
import threading

import pytest

from ray_ser.errors import StorageError, UsageError
from ray_ser.inputs.fetching import open_recordings
from ray_ser.inputs.listing import list_recordings
from ray_ser.inputs.recording import Recording
from ray_ser.storage import failures, filesystem
from ray_ser.storage.filesystem import exists, read_bytes, with_retries, write_bytes
from tests.trees import contents

DENIAL = "User: scorer is not authorized to perform: kms:Decrypt on resource: key/1"
CALL = Recording("s3://bucket/a.wav", "1", 2)


@pytest.fixture
def troubled(monkeypatch):
    """Set `answer` to a function from (method, is_listing) to None, for success, or (status, code)."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            is_listing = "list-type" in self.path
            status, code = server.answer(self.command, is_listing) or (200, None)
            body = f"<Error><Code>{code}</Code><Message>{DENIAL}</Message></Error>" if code else "ok"
            body = "<ListBucketResult/>" if is_listing and not code else body
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode() if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv(failures.PATIENCE_VARIABLE, "0")
        yield server
        server.shutdown()


def test_writing_makes_folders_and_leaves_no_draft(tmp_path, s3_bucket):
    for root in (tmp_path, s3_bucket):
        assert not exists(f"{root}/a")
        with pytest.raises(FileNotFoundError):
            read_bytes(f"{root}/a/b")
        for content in (b"old", b"new"):
            write_bytes(f"{root}/a/b", content)
        assert (exists(f"{root}/a"), read_bytes(f"{root}/a/b")) == (True, b"new")
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]
    with pytest.raises(StorageError, match="cannot write"):
        write_bytes(f"{tmp_path}/a/b/c", b"")


def test_a_bug_is_not_retried_and_an_unknown_protocol_is_wrong_usage():
    with pytest.raises(ZeroDivisionError):
        with_retries(lambda: 1 / 0, "divide")
    with pytest.raises(UsageError, match="s4://"):
        exists("s4://bucket")


@pytest.mark.parametrize("failure", [(503, "SlowDown"), (400, "ExpiredToken")])
def test_passing_trouble_is_waited_out(troubled, monkeypatch, failure):
    monkeypatch.setenv(failures.PATIENCE_VARIABLE, "30")
    left = [failure] * 2
    troubled.answer = lambda method, _: left.pop() if left and method == "GET" else None
    assert contents([CALL], "s3://bucket") == {"a.wav": b"ok"}
    assert not left


@pytest.mark.parametrize(
    "failure", [(503, "SlowDown"), (400, "ExpiredToken"), (403, "AccessDenied"), (404, "NoSuchBucket")]
)
def test_lasting_trouble_is_never_blamed_on_the_recording(troubled, failure):
    troubled.answer = lambda *_: failure
    with pytest.raises(StorageError, match="cannot read s3://bucket/a.wav"):
        contents([CALL], "")


def test_refused_credentials_and_an_outage_end_a_listing_in_one_line(troubled):
    troubled.answer = lambda *_: (403, "InvalidAccessKeyId")
    with pytest.raises(StorageError, match=r"^cannot read s3://bucket/calls: .*credentials.*$"):
        list_recordings("s3://bucket/calls")
    troubled.shutdown()
    troubled.server_close()
    with pytest.raises(StorageError, match=r"^cannot read s3://bucket/calls: Could not connect.*$"):
        list_recordings("s3://bucket/calls")


@pytest.mark.parametrize(
    ("code", "expected"), [("AccessDenied", "forbidden"), ("InvalidObjectState", "archived")]
)
def test_one_refused_object_in_a_working_bucket_costs_only_itself(troubled, code, expected):
    troubled.answer = lambda method, is_listing: (403, code) if method == "GET" and not is_listing else None
    assert contents([CALL], "s3://bucket") == {"a.wav": expected}


@pytest.mark.parametrize("failure", [(403, "AccessDenied"), (400, "KMS.DisabledException")])
def test_a_refusal_gives_its_cause_without_a_wait(troubled, monkeypatch, failure):
    monkeypatch.setenv(failures.PATIENCE_VARIABLE, "30")
    monkeypatch.setattr(filesystem, "random", None)  # Each wait draws its length from it.
    troubled.answer = lambda method, is_listing: failure if method == "GET" and not is_listing else None
    [(_, error)] = open_recordings([CALL])
    assert (error.code, error.retryable) == ("forbidden", True)
    assert error.message.endswith(DENIAL)
