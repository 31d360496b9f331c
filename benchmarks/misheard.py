"""Sentences that Piper speaks and Whisper hears, through enough noise for a wanted word error."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from functools import cache
from pathlib import Path

import numpy as np
from calls import word_error
from words import VOICES, speak

from ray_ser.asr.choice import load_transcriber
from ray_ser.asr.transcriber import Utterance
from ray_ser.audio.augment import coloured_noise
from ray_ser.audio.level import decibels, rms
from ray_ser.inputs.recording import digest
from ray_ser.records import Word

PROBED_DB = (30, 15, 8, 3, -2)
PROBED_SENTENCES = 60
_transcriber = cache(load_transcriber)

Transcripts = list[tuple[Word, ...]]


def hear(texts: Sequence[str], snr_db: float, keep: Path) -> Transcripts:
    """Speech and transcripts are kept in a folder, for the next run."""
    path = keep / f"{digest(*texts, snr_db)}.json"
    if not path.exists():
        rng = np.random.default_rng(0)

        def said(number: int, text: str) -> Utterance:
            voice = VOICES[number * len(VOICES) // len(texts)]
            speech = speak(text, voice, keep)
            return Utterance(
                voice, 0, speech + coloured_noise(len(speech), rng) * rms(speech) / decibels(snr_db)
            )

        heard = _transcriber("whisper", None, "en").transcribe(said(*each) for each in enumerate(texts))
        path.write_text(json.dumps([list(map(astuple, words)) for words in heard]))
    return [tuple(Word(*word) for word in words) for words in json.loads(path.read_text())]


def error_of(texts: Sequence[str], transcripts: Transcripts) -> float:
    heard = (" ".join(word.text for word in words) for words in transcripts)
    return word_error(dict(enumerate(texts)), dict(enumerate(heard)))


def snr_for(error: float, texts: Sequence[str], keep: Path) -> float:
    """The signal-to-noise ratio, in dB, at which a sample of the texts has about this word error."""
    sample = texts[:: max(1, len(texts) // PROBED_SENTENCES)]
    errors = [error_of(sample, hear(sample, snr_db, keep)) for snr_db in PROBED_DB]
    return round(float(np.interp(error, np.maximum.accumulate(errors), PROBED_DB)), 1)
