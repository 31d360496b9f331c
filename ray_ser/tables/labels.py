"""The folders of labels and clips that were made from an OUTPUT, so that `forget` can reach them."""

import fcntl
import json
import os
import re
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ray_ser.errors import StorageError, UsageError
from ray_ser.inputs.recording import digest
from ray_ser.storage.conditional import PRIVATE_FOLDER, Files, files_at
from ray_ser.storage.filesystem import (
    absolute,
    exists,
    is_local,
    join,
    remove_file,
    write_bytes,
)

SHEET_NAME = "labels.csv"
CLIPS_FOLDER = "clips"
ID_LENGTH = 16
"""This much of a `recording_id` starts the name of each clip, and is in each row of the sheet."""

_NOTES = f"{PRIVATE_FOLDER}/labels"
_NOTE_FORMAT = 1
# A line break inside a quoted cell does not end a row.
_ROW = re.compile(rb'(?:(?<![^,;\t\r\n])"(?:[^"]|"")*"|[^\r\n])*(?:\r\n|\r|\n|$)')
_ID = re.compile(rb"(?:clips[/\\]|call-)([0-9a-f]{%d})-" % ID_LENGTH)


@dataclass(frozen=True)
class Erased:
    labels: int
    """Rows of sheets, filled in or not."""
    unreachable: list[str]
    """Folders that are no longer where they were, or are on another machine."""


def default_folder(output: str) -> str:
    return join(absolute(output), "labels")


def register(output: str, folder: str) -> None:
    """Note in `output` that `folder` holds labels or clips of its recordings."""
    folder = absolute(folder).rstrip("/")
    if folder != default_folder(output):
        host = socket.gethostname() if is_local(folder) else None
        note = json.dumps({"format": _NOTE_FORMAT, "folder": folder, "host": host})
        write_bytes(join(absolute(output), _NOTES, f"{digest(folder, host)}.json"), note.encode())


def edit_sheet(folder: str, change: Callable[[bytes], bytes]) -> None:
    """Replace a folder's sheet, which may be missing, without undoing what another writer does meanwhile."""
    files = Files(folder) if is_local(folder) else files_at(folder)
    with _locked(folder):
        while True:
            old, tag = files.read_tagged(SHEET_NAME)
            new = change(old or b"")
            if new == (old or b"") or files.swap(SHEET_NAME, new, tag):
                return


def remove_clip(folder: str, path: str) -> None:
    remove_file(join(folder, path))


def erase_labels(output: str, recording_ids: Collection[str]) -> Erased:
    """Take these recordings' rows and clips out of every labels folder of `output`."""
    ids = {recording_id[:ID_LENGTH] for recording_id in recording_ids}
    rows, unreachable = 0, []
    for folder, host in [(default_folder(output), None), *_registered(output)]:
        if exists(folder):
            rows += _erase_from(folder, ids)
        elif folder != default_folder(output):
            unreachable.append(folder if host in (None, socket.gethostname()) else f"{host}:{folder}")
    return Erased(rows, unreachable)


def _registered(output: str) -> Iterator[tuple[str, str | None]]:
    files = Files(absolute(output))
    for name in files.names(_NOTES):
        if name.endswith(".json"):
            note = json.loads(files.read(f"{_NOTES}/{name}") or b"{}")
            if note.get("format") != _NOTE_FORMAT:
                raise UsageError(f"{join(files.root, _NOTES, name)} is from a later release of ray-ser")
            yield note["folder"], note["host"]


def _erase_from(folder: str, ids: set[str]) -> int:
    erased = 0

    def without_them(sheet: bytes) -> bytes:
        # Row by row and not cell by cell: the rest stays as someone's spreadsheet saved it.
        nonlocal erased
        is_wide = sheet.startswith((b"\xff\xfe", b"\xfe\xff"))
        rows = _ROW.findall(sheet.decode("utf-16").encode() if is_wide else sheet)
        kept = [row for row in rows if ids.isdisjoint(found.decode() for found in _ID.findall(row))]
        erased = len(rows) - len(kept)
        return b"".join(kept).decode().encode("utf-16") if is_wide else b"".join(kept)

    edit_sheet(folder, without_them)
    for name in Files(folder).names(CLIPS_FOLDER):
        if name[:ID_LENGTH] in ids:
            remove_clip(folder, f"{CLIPS_FOLDER}/{name}")
    return erased


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """S3 needs no lock, since it checks and writes in one request."""
    if not is_local(folder):
        yield
        return
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(Path(folder, ".lock"), os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise StorageError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
