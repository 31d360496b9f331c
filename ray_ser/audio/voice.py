"""Silero VAD and signal level, frame by frame."""

from dataclasses import dataclass
from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from ray_ser.records import SAMPLE_RATE, Audio

FRAME_SAMPLES = 512
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
CONTEXT_SAMPLES = 64
BLOCK_SAMPLES = 512 * FRAME_SAMPLES


@dataclass(frozen=True)
class Activity:
    """One channel, with a value for each frame."""

    speech: np.ndarray
    """Silero's probability of speech."""
    level_db: np.ndarray


class VoiceDetector:
    def __init__(self) -> None:
        # Importing silero_vad would set torch to one thread for the whole process.
        model = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])

    def __call__(self, audio: Audio, channel: int) -> Activity:
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        context = np.zeros(CONTEXT_SAMPLES, np.float32)
        speech, power = [np.zeros(0)], [np.zeros(0)]
        for start in range(0, audio.samples, BLOCK_SAMPLES):
            block = audio.read(channel, start, start + BLOCK_SAMPLES)
            samples = np.concatenate([context, block, np.zeros(-len(block) % FRAME_SAMPLES, np.float32)])
            frames = sliding_window_view(samples, CONTEXT_SAMPLES + FRAME_SAMPLES)[::FRAME_SAMPLES].copy()
            feed = {"input": frames, "h": hidden, "c": cell}
            probabilities, hidden, cell = self._session.run(["speech_probs", "hn", "cn"], feed)
            speech.append(probabilities.ravel())
            power.append(frames[:, CONTEXT_SAMPLES:].var(1))
            context = samples[-CONTEXT_SAMPLES:]
        return Activity(np.concatenate(speech), 10 * np.log10(np.concatenate(power) + 1e-10))
