"""Small recordings in the formats that recorders write."""

import io

import av
import numpy as np
import soundfile

from ray_ser.records import SAMPLE_RATE


def tones(*pitches, seconds=2.0, rate=8000):
    """One steady tone for each channel, shaped (time, channel)."""
    time = np.arange(round(seconds * rate))[:, None] / rate
    return (0.3 * np.sin(2 * np.pi * time * np.array(pitches))).astype(np.float32)


def pitch(waveform):
    return round(np.abs(np.fft.rfft(waveform)).argmax() * SAMPLE_RATE / len(waveform), -1)


def pitches(audio):
    return [pitch(audio.read(channel, 0, audio.samples)) for channel in audio.info.distinct_channels]


def with_soundfile(samples, rate=8000, container="WAV", subtype="PCM_16", **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container, **options)
    return file.getvalue()


def wav(*pitches, seconds=2.0):
    return with_soundfile(tones(*pitches, seconds=seconds))


def with_av(samples, rate, container, codec, bit_rate=None, pause_s=0):
    """`pause_s` leaves a hole in the timestamps halfway."""
    file = io.BytesIO()
    layout = "mono" if samples.shape[1] == 1 else "stereo"
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples).reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        packets = [*stream.encode(frame), *stream.encode(None)]
        for packet in packets[len(packets) // 2 :] if pause_s else ():
            packet.pts = packet.dts = packet.pts + round(pause_s / packet.time_base)
        output.mux(packets)
    return file.getvalue()
