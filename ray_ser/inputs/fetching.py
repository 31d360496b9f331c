"""Bring recordings to this machine, ahead of their turn."""

import tempfile
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from ray_ser.audio.formats import check_size
from ray_ser.errors import RecordingError, StorageError
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.shards import read_members
from ray_ser.inputs.tars import TarReader
from ray_ser.storage.filesystem import is_local
from ray_ser.storage.opening import BLOCK_BYTES, changed, find_file, open_entry

READ_AHEAD, READ_AHEAD_BYTES = 64, 64 * 2**20
"""Enough for the next group to arrive while this one is scored. Past the bytes, one file is fetched ahead."""
FETCHERS = 8
SEEKING_BLOCK_BYTES = 2**20

_Fetched = Path | IO[bytes] | RecordingError


def open_recordings(
    recordings: Sequence[Recording], tars: TarReader | None = None
) -> Iterator[tuple[Recording, Path | RecordingError]]:
    """Each recording with a local file, valid in this process until the next is asked for, or with its fault.

    The order is kept, except that a shard's members come together, in the shard's own order. A copy has no
    name on disk, so that none outlives a killed process. A failure of storage raises StorageError.
    """
    turns: list[list[Recording]] = []
    shards: dict[str, list[Recording]] = {}
    for recording in recordings:
        if recording.member is None or _fault(recording):
            turns.append([recording])
        elif recording.location in shards:
            shards[recording.location].append(recording)
        else:
            turns.append(shards.setdefault(recording.location, [recording]))

    def is_members(turn: list[Recording]) -> bool:
        return turn is shards.get(turn[0].location)

    with closing(_fetch_files([turn[0] for turn in turns if not is_members(turn)])) as files:
        for turn in turns:
            for recording, fetched in (
                _fetch_members(turn, tars) if is_members(turn) else [(turn[0], next(files))]
            ):
                if isinstance(fetched, Path | RecordingError):
                    yield recording, fetched
                else:
                    with fetched:
                        yield recording, Path(f"/dev/fd/{fetched.fileno()}")


def open_seekable(recording: Recording) -> IO[bytes]:
    """A file that is fetched as it is read, or a copy of a shard's member. Raises RecordingError."""
    if recording.member is None:
        return open_entry(find_file(recording.location), SEEKING_BLOCK_BYTES)
    [(_, fetched)] = _fetch_members([recording])
    if isinstance(fetched, RecordingError):
        raise fetched
    return fetched


def _fault(recording: Recording) -> RecordingError | None:
    try:
        check_size(recording.size_bytes)
    except RecordingError as error:
        return error
    return recording.problem


def _fetch_files(recordings: Sequence[Recording]) -> Generator[_Fetched]:
    pool = ThreadPoolExecutor(FETCHERS, thread_name_prefix="fetch")
    ahead: deque[Future[_Fetched]] = deque()
    try:
        for index, recording in enumerate(recordings, 1):
            ahead.append(pool.submit(_fetch_file, recording))
            while _is_enough(recordings[index - len(ahead) : index]):
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for future in ahead:
            future.add_done_callback(_discard)


def _is_enough(ahead: Sequence[Recording]) -> bool:
    size_bytes = sum(recording.size_bytes for recording in ahead)
    return len(ahead) > (READ_AHEAD if size_bytes <= READ_AHEAD_BYTES else 1)


def _discard(future: Future[_Fetched]) -> None:
    if not future.cancelled() and not future.exception():
        fetched = future.result()
        if not isinstance(fetched, Path | RecordingError):
            fetched.close()


def _fetch_file(recording: Recording) -> _Fetched:
    if fault := _fault(recording):
        return fault
    try:
        entry = find_file(recording.location)
        check_size(entry.size_bytes)
        if is_local(entry.location):
            return Path(entry.location)
        with open_entry(entry) as file:
            return _copy(iter(lambda: file.read(BLOCK_BYTES), b""))
    except RecordingError as error:
        return error


def _fetch_members(
    members: list[Recording], tars: TarReader | None = None
) -> Iterator[tuple[Recording, IO[bytes] | RecordingError]]:
    places = sorted(
        ((each.member, each) for each in members if each.member), key=lambda pair: pair[0].position
    )
    done = 0
    try:
        shard = find_file(members[0].location)
        # In another version of the shard, these positions would hold other people's calls.
        if any(member.shard_version != shard.version for member, _ in places):
            raise changed()
        for pieces in read_members(shard, [member.position for member, _ in places], tars):
            try:
                fetched: IO[bytes] | RecordingError = _copy(pieces)
            except RecordingError as error:
                # The members after a damaged one may be sound.
                fetched = error
            yield places[done][1], fetched
            done += 1
    except RecordingError as error:
        for _, recording in places[done:]:
            yield recording, error


def _copy(pieces: Iterable[bytes]) -> IO[bytes]:
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        try:
            file.writelines(pieces)
            file.seek(0)
        except BaseException:
            with suppress(OSError):
                file.close()
            raise
    except OSError as error:
        raise StorageError(f"cannot copy a recording into {tempfile.gettempdir()}: {error}") from error
    return file
