"""Make one stereo recording of two files that each hold one side of a call."""

import tempfile
from dataclasses import replace

import numpy as np

from ray_ser.audio.decode import DecodedAudio
from ray_ser.audio.resample import Resampler
from ray_ser.errors import RecordingError, StorageError
from ray_ser.records import SAMPLE_RATE, Audio

_BLOCK_SAMPLES = 16 * SAMPLE_RATE
_SILENT_AMPLITUDE = 10 ** (-60 / 20)


def voiced_channel(side: Audio) -> int:
    """The channel of a side's file that holds its sound. Raises RecordingError if several do."""
    if len(side.info.distinct_channels) == 1:
        return side.info.distinct_channels[0]
    starts = range(0, side.samples, _BLOCK_SAMPLES)
    voiced = [
        channel
        for channel in side.info.distinct_channels
        if any(np.abs(side.read(channel, at, at + _BLOCK_SAMPLES)).max() > _SILENT_AMPLITUDE for at in starts)
    ]
    if len(voiced) > 1:
        message = (
            "the file has two different channels, so it is a whole call and not one side; "
            "rename it, or list it in a manifest with a `call_id` of its own"
        )
        raise RecordingError("decode", "not_one_side", message)
    return voiced[0] if voiced else 0


def side_by_side(left: tuple[Audio, int] | None, right: tuple[Audio, int] | None) -> DecodedAudio:
    """Each side is audio and its channel, or None for silence. Both start together; the shorter is padded."""
    sides = [(place, *side) for place, side in enumerate((left, right)) if side]
    infos = [audio.info for _, audio, _ in sides]
    samples = max((audio.samples for _, audio, _ in sides), default=0)
    try:
        spool = tempfile.TemporaryFile()  # noqa: SIM115 (the result owns it)
        try:
            # It has nothing to resample, but it finds out whether both files hold the same sound.
            resampler = Resampler(SAMPLE_RATE, 2, lambda block: spool.write(block.data))
            for start in range(0, samples, _BLOCK_SAMPLES):
                block = np.zeros((min(_BLOCK_SAMPLES, samples - start), 2), np.float32)
                for place, audio, channel in sides:
                    waveform = audio.read(channel, start, start + len(block))
                    block[: len(waveform), place] = waveform
                resampler.add(block, SAMPLE_RATE)
            codec = "+".join(dict.fromkeys(info.codec for info in infos))
            info = resampler.finish(codec, any(info.truncated for info in infos))
            spool.flush()
        except BaseException:
            spool.close()
            raise
    except OSError as error:
        raise StorageError(f"cannot join two sides in {tempfile.gettempdir()}: {error}") from error
    return DecodedAudio(replace(info, sample_rate=min(info.sample_rate for info in infos)), spool)
