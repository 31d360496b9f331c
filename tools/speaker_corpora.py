"""The voices that the speaker models learn from."""

import io
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from ray_ser.audio.level import rms
from ray_ser.records import SAMPLE_RATE, Waveform
from ray_ser.speakers.network import HOP_SAMPLES

CORPORA = ("librispeech", "cremad", "emodb")
SHORTEST_S = 4

Voices = dict[str, list[tuple[str, Waveform]]]
"""Each speaker's clips, at unit power, with their emotions. A name starts with its corpus."""


def read_voices(corpora: Path) -> Voices:
    voices = defaultdict(list)
    for corpus in CORPORA:
        for row in pd.read_parquet(corpora / corpus).itertuples():
            samples, rate = soundfile.read(io.BytesIO(row.audio["bytes"]), dtype="float32")
            if (clip := trimmed(soxr.resample(samples, rate, SAMPLE_RATE))).any():
                voices[row.speaker].append((row.label, (clip / rms(clip)).astype(np.float16)))
    return {
        name: clips
        for name, clips in voices.items()
        if sum(len(clip) for _, clip in clips) >= SHORTEST_S * SAMPLE_RATE
    }


def corpus_of(name: str) -> str:
    return name.partition("-")[0]


def trimmed(waveform: Waveform) -> Waveform:
    sharpened = 2 * np.diff(waveform, prepend=0) + 0.3 * waveform  # Studios rumble.
    hops = sharpened[: len(waveform) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    level_db = 10 * np.log10(hops.var(1) + 1e-10)
    above_noise_db = min(np.percentile(level_db, 10) + 8, level_db.max() - 6)
    loud = np.flatnonzero(level_db > max(level_db.max() - 28, above_noise_db))
    return waveform[max(0, loud[0] - 3) * HOP_SAMPLES : (loud[-1] + 4) * HOP_SAMPLES]
