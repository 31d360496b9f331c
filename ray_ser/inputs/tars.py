"""Read a tar's members, going on in a compressed one from where the last reading ended."""

import tarfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from ray_ser.storage.entries import Entry
from ray_ser.storage.opening import BLOCK_BYTES, open_entry

_COMPRESSED_ENDINGS = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")


def is_tar(location: str) -> bool:
    return location.lower().endswith((".tar", *_COMPRESSED_ENDINGS))


def is_compressed_tar(location: str) -> bool:
    """The only way to one of its members is through all that come before."""
    return location.lower().endswith(_COMPRESSED_ENDINGS)


class TarReader:
    """Keeps the last compressed tar open until it is closed, or asked for another."""

    def __init__(self) -> None:
        self._kept: tuple[Entry, tarfile.TarFile, ExitStack] | None = None

    def read(self, shard: Entry, positions: Sequence[int]) -> Iterator[Iterator[bytes]]:
        """The bytes of each member, in pieces. `positions` ascend."""
        whole = 0

        def pieces(info: tarfile.TarInfo) -> Iterator[bytes]:
            nonlocal whole
            content = tar.extractfile(info)
            while content and (piece := content.read(BLOCK_BYTES)):
                yield piece
            whole += 1

        with ExitStack() as stack:
            tar = self._open(shard, stack)
            assert tar.fileobj
            for position in positions:
                tar.fileobj.seek(position)
                yield pieces(tarfile.TarInfo.fromtarfile(tar))
            # After a failure, the decompressor may not be where it thinks it is.
            if whole == len(positions) and is_compressed_tar(shard.location):
                self._kept = shard, tar, stack.pop_all()

    def close(self) -> None:
        if self._kept:
            self._kept[2].close()
        self._kept = None

    def _open(self, shard: Entry, stack: ExitStack) -> tarfile.TarFile:
        if self._kept and self._kept[0] == shard:
            (_, tar, closing), self._kept = self._kept, None
            stack.enter_context(closing)
            return tar
        self.close()
        return stack.enter_context(tarfile.open(fileobj=stack.enter_context(open_entry(shard))))
