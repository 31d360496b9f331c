"""A simulated telephone line: band limits and real codecs."""

import io
from typing import Literal

import av
import numpy as np
import soundfile
import soxr
from scipy import signal

from ray_ser.records import SAMPLE_RATE, Waveform

LINE_RATE = 8_000
Codec = Literal["mu-law", "a-law", "gsm", "opus", "mp3"]
_WAV_SUBTYPES = {"mu-law": "ULAW", "a-law": "ALAW", "gsm": "GSM610"}
_LOSSY = {"opus": ("ogg", "libopus", 12_000), "mp3": ("mp3", "libmp3lame", 16_000)}


def telephone(
    waveform: Waveform, codec: Codec = "mu-law", band_hz: tuple[float, float] = (300, 3400)
) -> Waveform:
    """The waveform as it sounds after the line, at the same rate and length."""
    band = signal.butter(4, band_hz, "bandpass", fs=LINE_RATE, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(waveform, SAMPLE_RATE, LINE_RATE))
    narrow = narrow.clip(-1, 32767 / 32768).astype(np.float32)
    file = io.BytesIO()
    if codec in _WAV_SUBTYPES:
        soundfile.write(file, narrow, LINE_RATE, _WAV_SUBTYPES[codec], format="WAV")
    else:
        _encode(file, narrow, *_LOSSY[codec])
    file.seek(0)
    with av.open(file, "r") as container:
        stream = container.streams.audio[0]
        to_float = av.AudioResampler("flt", "mono")
        frames = [part for frame in container.decode(stream) for part in to_float.resample(frame)]
    received = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    restored = soxr.resample(received, frames[0].rate, SAMPLE_RATE)[: len(waveform)]
    return np.pad(restored, (0, len(waveform) - len(restored)))


def _encode(file: io.BytesIO, samples: Waveform, container_name: str, encoder: str, bit_rate: int) -> None:
    with av.open(file, "w", container_name) as container:
        options = {"compression_level": "2" if encoder == "libopus" else "7"}  # Their quick settings.
        stream = container.add_stream(encoder, LINE_RATE, options, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate = LINE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
