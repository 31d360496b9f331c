"""The peer: faster-whisper base, int8, batched, greedy, with words. It is in the `benchmarks` extra."""

import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

import av
import numpy as np
import soundfile

# ONNX Runtime, which faster-whisper loads, would report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

BACKBONE = "facebook/wav2vec2-base-960h"
MODEL = Path(__file__).parents[1] / "build" / "faster-whisper-base"


def convert() -> None:
    if not (MODEL / "model.bin").exists():
        from ctranslate2.converters import TransformersConverter

        from ray_ser.pretrained.hub import fetch

        files = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(str(fetch("openai/whisper-base")), copy_files=files)
        converter.convert(str(MODEL), quantization="int8", force=True)


def _open(*arguments: Any, metadata_errors: str, mode: str) -> Any:
    """faster-whisper 1.2.1 passes an option that PyAV 19 has dropped."""
    return av.container.open(*arguments, mode=mode)


class Peer:
    """`with_emotion` adds the usual emotion backbone: a wav2vec2-base pass over each segment, in float32."""

    def __init__(self, with_emotion: bool = False) -> None:
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        self._pipeline = BatchedInferencePipeline(
            WhisperModel(str(MODEL), "cpu", compute_type="int8", cpu_threads=1)
        )
        self._backbone = None
        if with_emotion:
            from transformers import Wav2Vec2Model, logging

            logging.set_verbosity_error()
            logging.disable_progress_bar()
            self._backbone = Wav2Vec2Model.from_pretrained(BACKBONE).requires_grad_(False)

    def transcribe(self, path: Path, language: str = "en") -> dict[tuple[str, int], str]:
        """The text of each side of a call."""
        from faster_whisper import decode_audio

        texts = {}
        is_stereo = soundfile.info(path).channels == 2
        with patch("av.open", _open):
            decoded = decode_audio(str(path), split_stereo=is_stereo)
        for channel, samples in enumerate(decoded if is_stereo else [decoded]):
            segments, _ = self._pipeline.transcribe(
                samples, language=language, beam_size=1, word_timestamps=True
            )
            texts[path.name, channel] = " ".join(segment.text for segment in segments)
            if self._backbone:
                self._hear(samples)
        return texts

    def _hear(self, samples: np.ndarray) -> None:
        """Only the voice, which is less than the peer's own segments: they span its pauses too."""
        import torch
        from faster_whisper.vad import VadOptions, get_speech_timestamps

        for span in get_speech_timestamps(
            samples, VadOptions(min_silence_duration_ms=500, speech_pad_ms=100)
        ):
            self._backbone(torch.from_numpy(samples[span["start"] : span["end"]])[None])
