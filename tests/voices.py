"""Speech for tests, all cut from the synthetic example call."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.in_memory import decode_bytes
from ray_ser.audio.segmenter import find_spans
from ray_ser.audio.voice import VoiceDetector
from ray_ser.records import SAMPLE_RATE

CALL = Path(__file__).parents[1] / "examples" / "call.wav"
CUSTOMER, AGENT = 0, 1
PACES = {"happy": 1.3, "neutral": 1.0, "sad": 0.78}
"""Stand-ins for emotions that any working recipe can tell apart."""


@cache
def turns(channel):
    audio = decode_bytes(CALL.read_bytes())
    return [
        audio.read(channel, span.start, span.stop) for span in find_spans(audio, channel, VoiceDetector())
    ]


def silence(seconds):
    return np.zeros(int(seconds * SAMPLE_RATE), np.float32)


def paced(waveform, pace):
    return soxr.resample(waveform, SAMPLE_RATE * pace, SAMPLE_RATE)


def write_corpus(folder, paces=PACES, takes=3):
    """A manifest of four "speakers", each with a few short clips in every label."""
    folder.mkdir(exist_ok=True)
    rows = ["path,label,speaker"]
    for speaker, turn in enumerate(turns(AGENT)):
        for label, pace in paces.items():
            for take in range(takes):
                name = f"{speaker}-{label}-{take}.wav"
                soundfile.write(folder / name, paced(turn[4000 * take :][:20000], pace), SAMPLE_RATE)
                rows.append(f"{name},{label},{speaker}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return str(folder / "labels.csv")
