"""Short cuts of LibriSpeech for the starter's first stage: real breaths and clicks, and single words.

Vocal sounds are short and come from many microphones. Without these cuts nothing else in the training
data is, and the first stage takes whatever short sound a real microphone picks up for a laugh or a cry.

python benchmarks/starter_cuts.py LIBRISPEECH OUT.parquet
"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from in_memory import decode_bytes
from scipy import ndimage

from ray_ser.audio.level import decibels, rms
from ray_ser.audio.voice import FRAME_S, FRAME_SAMPLES, Activity, VoiceDetector
from ray_ser.records import NEUTRAL, NO_VOICE, SAMPLE_RATE

SHORTEST_PAUSE = round(0.28 / FRAME_S)
WORD_S = (0.3, 0.8)
EACH = 2


def pauses(activity: Activity) -> list[slice]:
    """The longest stretches between phrases, which is where readers breathe and swallow."""
    voiced = (activity.speech > 0.4) | (activity.level_db > np.percentile(activity.level_db, 90) - 12)
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(~ndimage.binary_dilation(voiced))[0])]
    runs = [run for run in runs if run.stop - run.start >= SHORTEST_PAUSE]
    return sorted(runs, key=lambda run: run.start - run.stop)[:EACH]


def words(activity: Activity, rng: np.random.Generator) -> Iterator[slice]:
    """The first or last moments of phrases."""
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(activity.speech > 0.5)[0])]
    for index in rng.permutation(len(runs))[:EACH]:
        run, frames = runs[index], round(rng.uniform(*WORD_S) / FRAME_S)
        first = max(0, run.start - 3 if rng.random() < 0.5 else run.stop - frames)
        yield slice(first, first + frames + 3)


def write_cuts(corpus: Path, out: Path) -> None:
    detector, rng, rows = VoiceDetector(), np.random.default_rng(0), []
    for passage in pd.read_parquet(corpus).itertuples():
        audio = decode_bytes(passage.audio["bytes"])
        activity = detector(audio, 0)
        for label, cuts in ((NO_VOICE, pauses(activity)), (NEUTRAL, words(activity, rng))):
            for cut in cuts:
                waveform = audio.read(0, cut.start * FRAME_SAMPLES, cut.stop * FRAME_SAMPLES)
                # A handset's gain control lifts a breath to the level of speech.
                waveform = waveform / rms(waveform) * decibels(rng.uniform(-40, -20))
                file = io.BytesIO()
                soundfile.write(file, waveform.clip(-1, 1), SAMPLE_RATE, format="FLAC")
                clip = {"bytes": file.getvalue(), "path": f"{len(rows)}.flac"}
                rows.append({"audio": clip, "label": label, "speaker": passage.speaker})
    out.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_parquet(out)


if __name__ == "__main__":
    write_cuts(Path(sys.argv[1]), Path(sys.argv[2]))
