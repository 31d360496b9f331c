"""The peer: faster-whisper base, int8, batched, greedy, with words. It is in the `benchmarks` extra."""

import os
from pathlib import Path

from ray_ser.pretrained.hub import fetch

# ONNX Runtime, which faster-whisper loads, would report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODEL = Path(__file__).parents[1] / "build" / "faster-whisper-base"


def convert() -> None:
    if not (MODEL / "model.bin").exists():
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        converter = TransformersConverter(str(fetch("openai/whisper-base")), copy_files=files)
        converter.convert(str(MODEL), quantization="int8", force=True)


class Peer:
    def __init__(self) -> None:
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        self._pipeline = BatchedInferencePipeline(
            WhisperModel(str(MODEL), "cpu", compute_type="int8", cpu_threads=1)
        )

    def transcribe(self, path: Path) -> dict[tuple[str, int], str]:
        """The text of each side of a call."""
        from faster_whisper import decode_audio

        texts = {}
        for channel, samples in enumerate(decode_audio(str(path), split_stereo=True)):
            segments, _ = self._pipeline.transcribe(samples, language="en", beam_size=1, word_timestamps=True)
            texts[path.name, channel] = " ".join(segment.text for segment in segments)
        return texts
