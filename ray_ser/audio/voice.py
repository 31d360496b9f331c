"""Silero VAD and signal level, frame by frame."""

from dataclasses import dataclass

import numpy as np
import torch

from ray_ser.audio.silero import Silero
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
        self._silero = Silero()

    def __call__(self, audio: Audio, channel: int) -> Activity:
        state, context = None, np.zeros(CONTEXT_SAMPLES, np.float32)
        speech, power = [np.zeros(0)], [np.zeros(0)]
        for start in range(0, audio.samples, BLOCK_SAMPLES):
            block = audio.read(channel, start, start + BLOCK_SAMPLES)
            samples = np.concatenate([context, block, np.zeros(-len(block) % FRAME_SAMPLES, np.float32)])
            frames = torch.from_numpy(samples).unfold(0, CONTEXT_SAMPLES + FRAME_SAMPLES, FRAME_SAMPLES)
            probabilities, state = self._silero(frames, state)
            speech.append(probabilities.numpy())
            power.append(samples[CONTEXT_SAMPLES:].reshape(-1, FRAME_SAMPLES).var(1))
            context = samples[-CONTEXT_SAMPLES:]
        return Activity(np.concatenate(speech), 10 * np.log10(np.concatenate(power) + 1e-10))
