"""From stored recordings to decoded audio."""

from collections.abc import Iterator, Sequence

from ray_ser.audio.decode import DecodedAudio, Decoder
from ray_ser.errors import RecordingError
from ray_ser.inputs.fetching import open_recordings
from ray_ser.inputs.recording import Recording
from ray_ser.storage.filesystem import absolute


def decode_recordings(
    recordings: Sequence[Recording], decoder: Decoder
) -> Iterator[tuple[Recording, DecodedAudio | RecordingError]]:
    """Each recording with its audio, which the caller closes, or with its fault."""
    for recording, path in open_recordings(recordings):
        try:
            yield (
                recording,
                path if isinstance(path, RecordingError) else decoder.decode(path, recording.source),
            )
        except RecordingError as error:
            yield recording, error


def decode_location(location: str, decoder: Decoder) -> DecodedAudio:
    [(_, audio)] = decode_recordings([Recording(absolute(location), version="", size_bytes=0)], decoder)
    if isinstance(audio, RecordingError):
        raise RecordingError(audio.stage, audio.code, f"{location}: {audio.message}", audio.retryable)
    return audio
