"""The forms in which a Python caller can hand over one recording's file."""

import os
import tempfile
from pathlib import Path

from ray_ser.audio.decode import DecodedAudio, Decoder
from ray_ser.inputs.decoding import decode_location

Source = str | os.PathLike[str] | bytes


def decode_source(source: Source, decoder: Decoder, name: str = "") -> DecodedAudio:
    """The caller closes the audio. `name` tells the format of bytes that have no header."""
    if not isinstance(source, bytes):
        return decode_location(os.fspath(source), decoder)
    # By way of a file, since the decoder runs in a child that a bad recording may crash.
    with tempfile.TemporaryFile() as file:
        file.write(source)
        file.seek(0)
        return decoder.decode(Path(f"/dev/fd/{file.fileno()}"), name)
