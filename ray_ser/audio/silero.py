"""Silero's voice detection network, over many frames at once.

Its own runtimes take a frame at a time through small convolutions. As convolutions over all the
frames, with an FFT for its first layer, the same weights give the same probabilities far sooner.
"""

from importlib.metadata import distribution

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

FFT_SAMPLES, HOP_SAMPLES, REFLECTED_SAMPLES = 256, 128, 64
CONVOLUTIONS = {"conv1": (0, 3, 1), "conv2": (0, 3, 2), "conv3": (1, 3, 2), "conv4": (1, 2, 1)}
"""Each one's range of taps and its stride. The last two have so few steps that other taps meet only zeros."""
FRAMES_MULTIPLE = 64
"""oneDNN compiles and keeps a kernel for every shape that it meets, so lengths are rounded up."""

State = tuple[Tensor, Tensor] | None


class Silero:
    def __init__(self) -> None:
        # Importing silero_vad would set torch to one thread for the whole process.
        path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")
        weights = load_file(str(path))
        self._window = weights["stft_conv.weight"][0, 0]
        self._convolutions = [
            (_channels_last(weights[f"{name}.weight"][..., first:last]), weights[f"{name}.bias"], stride)
            for name, (first, last, stride) in CONVOLUTIONS.items()
        ]
        self._lstm = nn.LSTM(128, 128)
        self._lstm.load_state_dict(
            {name: weights[f"lstm_cell.{name.removesuffix('_l0')}"] for name in self._lstm.state_dict()}
        )
        self._final = weights["final_conv.weight"].flatten(), weights["final_conv.bias"]

    @torch.inference_mode()
    def __call__(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        """The probability of speech in each of [frames, samples], and the state for the next frames."""
        reflected = torch.cat([frames, frames[:, -1 - REFLECTED_SAMPLES : -1].flip(1)], 1)
        spectrum = torch.fft.rfft(reflected.unfold(1, FFT_SAMPLES, HOP_SAMPLES) * self._window)
        hidden = torch.from_numpy(np.abs(spectrum.numpy()))  # torch's is ten times slower.
        hidden = F.pad(hidden, (0, 0, 0, 0, 0, -len(frames) % FRAMES_MULTIPLE))[None].permute(0, 3, 1, 2)
        for taps, bias, stride in self._convolutions:
            hidden = F.conv2d(hidden, taps, bias, (1, stride), (0, (taps.shape[-1] - 1) // 2)).relu_()
        hidden, state = self._lstm(hidden[0].permute(1, 2, 0)[: len(frames)], state)
        return (hidden[:, 0].relu() @ self._final[0] + self._final[1]).sigmoid(), state


def _channels_last(taps: Tensor) -> Tensor:
    """For an image whose rows are the frames, and whose columns are the steps within a frame."""
    return taps[:, :, None].contiguous(memory_format=torch.channels_last)
