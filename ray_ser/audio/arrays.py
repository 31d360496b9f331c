"""Audio that is held in memory."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ray_ser.audio.resample import Block, Resampler
from ray_ser.errors import UsageError
from ray_ser.records import Audio, AudioInfo, Waveform


@dataclass(frozen=True, eq=False)
class ArrayAudio:
    info: AudioInfo
    block: Block = field(repr=False)

    @property
    def samples(self) -> int:
        return len(self.block)

    def read(self, channel: int, start: int, stop: int) -> Waveform:
        return self.block[max(start, 0) : max(stop, 0), channel].copy()


def from_array(samples: ArrayLike, sample_rate: int) -> Audio:
    """Audio from floats (full scale at 1), uint8, int16 or int32 samples.

    Of two axes the shorter is the channels, so librosa's order and soundfile's both work.
    """
    array = np.asarray(samples)
    if array.ndim not in (1, 2):
        raise UsageError(f"samples must have one axis, or two for several channels, not shape {array.shape}")
    if array.ndim == 1 or not array.size:
        array = array.reshape(-1, 1)
    elif array.shape[0] < array.shape[1]:
        array = array.T
    block: np.ndarray
    if array.dtype.kind == "f":
        block = array.astype(np.float32)
    elif array.dtype == np.uint8:
        block = (array.astype(np.float32) - 128) / 128
    elif array.dtype in (np.int16, np.int32):
        block = array.astype(np.float32) / 2 ** (8 * array.itemsize - 1)
    else:
        raise UsageError(f"samples must be floats, uint8, int16 or int32, not {array.dtype}")
    blocks: list[Block] = []
    resampler = Resampler(sample_rate, block.shape[1], blocks.append)
    resampler.add(np.ascontiguousarray(block, dtype=np.float32), sample_rate)
    return ArrayAudio(resampler.finish(codec=array.dtype.name), np.concatenate(blocks))
