"""Kaldi through Vosk, from a model folder that the user names. The library loads only when it is used."""

import ctypes
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ray_ser.asr.transcriber import Utterance
from ray_ser.errors import ModelError
from ray_ser.records import SAMPLE_RATE, Waveform, Word

_WHERE = (
    "unzip one from https://alphacephei.com/vosk/models and name its folder with --asr-model, "
    "or use --asr whisper"
)
_ACOUSTIC_MODELS = ("am/final.mdl", "final.mdl")
"""In the present layout, and in the older flat one."""


def find_vosk_model(location: str | None) -> Path:
    """Vosk's own download is never used: it checks no checksum, and can end the process."""
    if location is None:
        raise ModelError(f"Vosk needs a model: {_WHERE}")
    folder = Path(location).expanduser()
    if not any((folder / name).is_file() for name in _ACOUSTIC_MODELS):
        cause = f"it has no {_ACOUSTIC_MODELS[0]}" if folder.is_dir() else "it is not a local folder"
        raise ModelError(f"{location} is not a Vosk model, as {cause}; {_WHERE}")
    return folder


class VoskTranscriber:
    def __init__(self, location: str | None) -> None:
        folder = find_vosk_model(location)
        import vosk

        vosk.SetLogLevel(-1)
        self._new_recogniser = vosk.KaldiRecognizer
        try:
            self._model = vosk.Model(str(folder))
        except Exception as error:  # Vosk raises the base class.
            raise ModelError(f"the Vosk model in {location} is damaged or incomplete; {_WHERE}") from error

    def knows(self, language: str) -> bool:
        """A Vosk model does not say which language it is for, so the user's choice of it is trusted."""
        return True

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[Word, ...]]:
        for utterance in utterances:
            yield tuple(
                Word(
                    text=word["word"],
                    start_s=utterance.start_s + min(word["start"], utterance.duration_s),
                    end_s=utterance.start_s + min(word["end"], utterance.duration_s),
                    confidence=min(word["conf"], 1.0),
                )
                for result in self._results(utterance.waveform)
                for word in result.get("result", ())
            )

    def _results(self, waveform: Waveform) -> Iterator[dict[str, Any]]:
        # A recogniser adapts to the voice that it hears, so sharing one would let neighbours change words.
        recogniser = self._new_recogniser(self._model, SAMPLE_RATE)
        recogniser.SetWords(True)
        # Kaldi dithers with the C library's rand(), which would make each run's confidences differ.
        ctypes.CDLL(None).srand(1)
        samples = (waveform.clip(-1, 1) * np.iinfo(np.int16).max).astype(np.int16)
        for start in range(0, len(samples), SAMPLE_RATE):
            # At a pause Vosk closes a result, which is lost unless it is collected now.
            if recogniser.AcceptWaveform(samples[start : start + SAMPLE_RATE].tobytes()):
                yield json.loads(recogniser.Result())
        yield json.loads(recogniser.FinalResult())
