"""Decoding without the child process, for trusted audio that is timed or looked into."""

import io

import numpy as np

from ray_ser.audio.arrays import ArrayAudio
from ray_ser.audio.decode_stream import decode_stream
from ray_ser.audio.resample import Block
from ray_ser.records import Audio


def decode_bytes(data: bytes, name: str = "") -> Audio:
    """`name` matters only for a format without a header."""
    blocks: list[Block] = []
    info = decode_stream(io.BytesIO(data), name, None, blocks.append)
    return ArrayAudio(info, np.concatenate(blocks))
