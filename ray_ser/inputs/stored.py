"""From the `source` of a stored row back to its files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from ray_ser.inputs.fetching import open_seekable
from ray_ser.inputs.pairs import files_of, joined
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import find_recordings

_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def find_stored(sources: Iterable[str]) -> Iterator[Recording]:
    """The recording behind each source, in order. One that is not there carries its problem."""
    calls = [(source, files_of(source)) for source in sources]
    found = map(_or_unescaped, find_recordings(file for _, files in calls for file in files))
    for source, files in calls:
        recording = joined(next(found), next(found)) if len(files) == 2 else next(found)
        if recording.sides and all(side.problem for side in recording.sides):
            # One file may really be called `a.wav + b.wav`.
            [whole] = find_recordings([source])
            recording = recording if whole.problem else whole
        yield recording


@contextmanager
def open_stored(source: str) -> Iterator[list[tuple[IO[bytes], str]]]:
    """The seekable file behind a source with its name, or two for a joined call. Raises RecordingError."""
    [recording] = find_stored([source])
    if recording.problem:
        raise recording.problem
    with ExitStack() as stack:
        yield [(stack.enter_context(open_seekable(file)), file.source) for file in recording.files]


def _or_unescaped(recording: Recording) -> Recording:
    """A name that is not UTF-8 was stored with escapes."""
    if not (recording.problem and _ESCAPED_BYTE.search(recording.source)):
        return recording
    [other] = find_recordings(
        [_ESCAPED_BYTE.sub(lambda byte: os.fsdecode(bytes.fromhex(byte[1])), recording.source)]
    )
    return recording if other.problem else other
