"""The one name of a recording that symbolic links give several."""

import functools
import os

from ray_ser.inputs.pairs import JOINER, files_of, joined_source
from ray_ser.inputs.recording import without_password
from ray_ser.inputs.shards import split_member

_FOLDERS_REMEMBERED = 2**16


class RealNames:
    """Follows the links in sources. It reads each folder once, which spares a request for each file."""

    def __init__(self) -> None:
        self._folder = functools.lru_cache(_FOLDERS_REMEMBERED)(self._read_folder)

    def __call__(self, source: str) -> str:
        """The source as it would be without links. The file need not exist."""
        if JOINER in source and len(files := files_of(source)) == 2:
            return joined_source(*map(self._file, files))
        return self._file(source)

    def of_scored(self, source: str, link_target: str | None) -> str:
        """The file that a row stands for. If its link is gone or leads elsewhere, it is the old one."""
        real = self(source)
        if link_target is None or link_target == real or not _is_on_disk(link_target):
            return real
        return real if real == source and _is_on_disk(real) else link_target

    def _file(self, source: str) -> str:
        if not source.startswith("/"):
            # 0.2.0 stored a URL as it was given.
            return without_password(source)
        path, member = split_member(source)
        # As bytes, because names on disk are UTF-8 even where cron gives a job the ASCII locale.
        return self._follow(path.encode()).decode(errors="backslashreplace") + member

    def _follow(self, path: bytes) -> bytes:
        above, _, name = path.rpartition(b"/")
        real, links = self._folder(above)
        return os.path.realpath(path) if name in links else real + b"/" + name

    def _read_folder(self, folder: bytes) -> tuple[bytes, frozenset[bytes]]:
        real = self._follow(folder).rstrip(b"/") if folder else folder
        try:
            with os.scandir(real + b"/") as entries:
                return real, frozenset(entry.name for entry in entries if entry.is_symlink())
        except OSError, ValueError:
            return real, frozenset()


def _is_on_disk(source: str) -> bool:
    return os.path.exists(split_member(files_of(source)[0])[0].encode())  # noqa: PTH110 (Path takes no bytes)
