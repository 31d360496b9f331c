"""SFTP to known servers only. fsspec's own client takes any host key, and reads no list of them."""

from contextlib import suppress
from pathlib import Path

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

# Once, since a private Ray starts under another HOME.
KNOWN_HOSTS = (Path.home() / ".ssh/known_hosts", Path("/etc/ssh/ssh_known_hosts"))


class CheckedSFTP(SFTPFileSystem):
    def _connect(self) -> None:
        self.client = paramiko.SSHClient()
        self.client.set_missing_host_key_policy(_Refuse())
        for path in KNOWN_HOSTS:
            _load(path, self.client.get_host_keys())
        try:
            self.client.connect(self.host, **self.ssh_kwargs)
        except BaseException:
            self.client.close()
            raise
        self.ftp = self.client.open_sftp()


class _Refuse(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise paramiko.SSHException(
            f"the host key of {hostname} ({key.fingerprint}) is not in {KNOWN_HOSTS[0]}; "
            "check it with the server's owner, and add it by connecting once with `sftp`"
        )


def _load(path: Path, keys: paramiko.HostKeys) -> None:
    """paramiko's own loader gives up at a line that it does not know, such as `@cert-authority`."""
    with suppress(FileNotFoundError):
        for line in path.read_text(errors="replace").splitlines():
            with suppress(InvalidHostKey, paramiko.SSHException):
                if not line.lstrip().startswith(("#", "@")) and (
                    entry := HostKeyEntry.from_line(line.strip())
                ):
                    for name in entry.hostnames:
                        keys.add(name, entry.key.get_name(), entry.key)
