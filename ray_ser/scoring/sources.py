"""The forms in which a Python caller can hand over one recording."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ray_ser.audio.arrays import from_array
from ray_ser.audio.decode import Decoder
from ray_ser.errors import UsageError
from ray_ser.inputs.decoding import decode_location
from ray_ser.records import Audio

Source = str | os.PathLike[str] | bytes | np.ndarray


@contextmanager
def open_source(source: Source, sample_rate: int | None, decoder: Decoder, name: str = "") -> Iterator[Audio]:
    """`name` tells the format of bytes that have no header."""
    if isinstance(source, np.ndarray):
        if sample_rate is None:
            raise UsageError("an array of samples needs its sample_rate")
        yield from_array(source, sample_rate)
    elif isinstance(source, bytes):
        # By way of a file, since the decoder runs in a child that a bad recording may crash.
        with tempfile.TemporaryFile() as file:
            file.write(source)
            file.seek(0)
            audio = decoder.decode(Path(f"/dev/fd/{file.fileno()}"), name)
        with audio:
            yield audio
    else:
        with decode_location(os.fspath(source), decoder) as audio:
            yield audio
