"""An SFTP server on loopback, which serves this machine's files for reading."""

import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from ray_ser.errors import StorageError, UsageError
from ray_ser.tables.forget import forget
from tests.archive import names, read_tables, score_inline, write_calls

paramiko = pytest.importorskip("paramiko")

PASSWORD = "hunter2"


class Login(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, channel):
        return paramiko.OPEN_SUCCEEDED


class Folders(paramiko.SFTPServerInterface):
    def stat(self, path):
        if not Path(path).exists():
            return paramiko.SFTP_NO_SUCH_FILE
        return paramiko.SFTPAttributes.from_stat(Path(path).stat(), Path(path).name)

    def list_folder(self, path):
        return [self.stat(each) for each in Path(path).iterdir()]

    def open(self, path, flags, attributes):
        if "locked" in path:
            return paramiko.SFTP_PERMISSION_DENIED
        handle = paramiko.SFTPHandle(flags)
        handle.readfile = Path(path).open("rb")  # noqa: SIM115 (the handle closes it)
        return handle


@pytest.fixture
def key():
    return paramiko.ECDSAKey.generate()


def trust(folder, address, key):
    name = paramiko.HostKeys.hash_host("[{}]:{}".format(*address.split(":")))
    line = f"{key.get_name()} {key.get_base64()}"
    (folder / "known_hosts").write_text(f"@cert-authority *.example {line}\nbad line here\n{name} {line}\n")


@pytest.fixture
def address(tmp_path, monkeypatch, key):
    # The client would offer the keys of whoever runs the tests.
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setattr("ray_ser.storage.sftp.KNOWN_HOSTS", [tmp_path / "known_hosts"])
    transports = []

    def serve():
        with suppress(OSError):
            while True:
                transports.append(transport := paramiko.Transport(listener.accept()[0]))
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, Folders)
                transport.start_server(threading.Event(), Login())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        trust(tmp_path, address, key)
        yield address
    for transport in transports:
        transport.close()


def test_calls_are_read_over_sftp_and_the_password_is_not_stored(address, tmp_path):
    sources = write_calls(tmp_path / "calls/2026", 3)
    Path(sources[2]).rename(tmp_path / "calls/locked.wav")
    url = f"sftp://ann:{PASSWORD}@{address}{tmp_path}/calls"
    summary = score_inline(url, tmp_path / "out")
    assert (summary.scored, summary.errors) == (2, {"forbidden": 1})
    assert score_inline(url, tmp_path / "out").already_scored == 2
    assert forget(f"{tmp_path}/out", [f"{url}/2026/call-0000.wav"]).recordings == 1
    tables = read_tables(tmp_path / "out")
    assert names(tables["recordings"]) == ["call-0001.wav"]
    assert PASSWORD not in summary.describe() + "".join(rows.to_csv() for rows in tables.values())


def test_a_server_with_an_unknown_or_another_key_is_sent_no_password(address, tmp_path, monkeypatch):
    sent, url = [], f"sftp://ann:{PASSWORD}@{address}/calls"
    monkeypatch.setattr(Login, "check_auth_password", lambda *login: sent.append(login))
    trust(tmp_path, address, paramiko.ECDSAKey.generate())
    with pytest.raises(StorageError, match="does not match"):
        score_inline(url, tmp_path / "out")
    (tmp_path / "known_hosts").unlink()
    with pytest.raises(StorageError, match=r"\(SHA256:.*\) is not in .*known_hosts"):
        score_inline(url, tmp_path / "out")
    assert not sent


def test_a_wrong_password_and_an_output_on_sftp_are_named(address, tmp_path):
    with pytest.raises(StorageError, match="Authentication failed"):
        score_inline(f"sftp://ann:wrong@{address}/calls", tmp_path / "out")
    with pytest.raises(UsageError, match="OUTPUT cannot be on SFTP"):
        score_inline(write_calls(tmp_path / "calls", 1)[0], f"sftp://{address}/out")
