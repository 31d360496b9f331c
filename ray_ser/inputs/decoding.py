"""From stored recordings to decoded audio."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ray_ser.audio.decode import DecodedAudio, Decoder
from ray_ser.audio.decode_sides import side_by_side, voiced_channel
from ray_ser.errors import RecordingError
from ray_ser.inputs.fetching import open_recordings
from ray_ser.inputs.pairs import blame
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.stored import find_stored
from ray_ser.inputs.tars import TarReader
from ray_ser.records import Audio
from ray_ser.storage.filesystem import absolute

Decoded = DecodedAudio | RecordingError


def decode_recordings(
    recordings: Sequence[Recording], decoder: Decoder, tars: TarReader | None = None
) -> Iterator[tuple[Recording, Decoded]]:
    """Each recording with its audio, which the caller closes, or with its fault."""
    # Copies are told apart by identity, even where two calls name one file.
    files = [[replace(file) for file in ([call] if call.problem else call.files)] for call in recordings]
    calls = {id(file): (call, own) for call, own in zip(recordings, files, strict=True) for file in own}
    # In a shard, a file's partner may come much later.
    waiting: dict[int, Decoded] = {}
    try:
        for file, path in open_recordings([file for own in files for file in own], tars):
            call, own = calls[id(file)]
            waiting[id(file)] = _decode(file, path, decoder)
            if all(id(each) in waiting for each in own):
                decoded = [waiting.pop(id(each)) for each in own]
                yield call, decoded[0] if len(own) == 1 else _join(own, decoded)
    finally:
        for audio in waiting.values():
            if isinstance(audio, DecodedAudio):
                audio.close()


def decode_all_stored(sources: Iterable[str], decoder: Decoder) -> Iterator[tuple[str, Decoded]]:
    """The audio or the fault of each `source` of stored rows, in any order."""
    wanted = list(sources)
    recordings = [replace(recording) for recording in find_stored(wanted)]
    asked_as = dict(zip(map(id, recordings), wanted, strict=True))
    for recording, audio in decode_recordings(recordings, decoder):
        yield asked_as[id(recording)], audio


def decode_stored(source: str, decoder: Decoder) -> DecodedAudio:
    """The audio of a file, a shard's member or a joined call, by its `source`. Raises RecordingError."""
    [(_, audio)] = decode_all_stored([source], decoder)
    if isinstance(audio, RecordingError):
        raise audio
    return audio


def decode_location(location: str, decoder: Decoder) -> DecodedAudio:
    """As `decode_stored`, for a location that a user gave."""
    try:
        return decode_stored(absolute(location), decoder)
    except RecordingError as error:
        raise RecordingError(error.stage, error.code, f"{location}: {error}", error.retryable) from None


def _decode(file: Recording, path: Path | RecordingError, decoder: Decoder) -> Decoded:
    try:
        return path if isinstance(path, RecordingError) else decoder.decode(path, file.source)
    except RecordingError as error:
        return error


def _join(files: Sequence[Recording], decoded: Sequence[Decoded]) -> Decoded:
    with ExitStack() as stack:
        for audio in decoded:
            if isinstance(audio, DecodedAudio):
                stack.enter_context(audio)
        try:
            return side_by_side(*map(_side, files, decoded, strict=True))
        except RecordingError as error:
            return error


def _side(file: Recording, audio: Decoded) -> tuple[Audio, int] | None:
    try:
        if isinstance(audio, DecodedAudio):
            return audio, voiced_channel(audio)
        # A side that sent no sound leaves a bare header. A file without a byte may be a failed copy.
        if audio.code == "empty" and file.size_bytes:
            return None
        raise audio
    except RecordingError as error:
        raise blame(file, error) from None
