"""Silero's voice detection network, over many frames at once.

Its own runtimes take a frame at a time through small convolutions. As matrix products over all the
frames, with an FFT for its first layer, the same weights give the same probabilities far sooner.
"""

from importlib.metadata import distribution

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

FFT_SAMPLES, HOP_SAMPLES, REFLECTED_SAMPLES = 256, 128, 64
STRIDES = {"conv1": 1, "conv2": 2, "conv3": 2, "conv4": 1}

State = tuple[Tensor, Tensor] | None


class Silero:
    def __init__(self) -> None:
        # Importing silero_vad would set torch to one thread for the whole process.
        path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")
        weights = load_file(str(path))
        self._window = weights["stft_conv.weight"][0, 0]
        self._convolutions = [
            (weights[f"{name}.weight"].permute(2, 1, 0).contiguous(), weights[f"{name}.bias"], stride)
            for name, stride in STRIDES.items()
        ]
        self._lstm = nn.LSTM(128, 128)
        self._lstm.load_state_dict(
            {name: weights[f"lstm_cell.{name.removesuffix('_l0')}"] for name in self._lstm.state_dict()}
        )
        self._final = weights["final_conv.weight"].flatten(), weights["final_conv.bias"]

    @torch.inference_mode()
    def __call__(self, frames: Tensor, state: State) -> tuple[Tensor, State]:
        """The probability of speech in each of [frames, samples], and the state for the next frames."""
        parts = F.pad(frames, (0, REFLECTED_SAMPLES), "reflect").unfold(1, FFT_SAMPLES, HOP_SAMPLES)
        spectrum = torch.view_as_real(torch.fft.rfft(parts * self._window)).square_()
        hidden = (spectrum[..., 0] + spectrum[..., 1]).sqrt_()
        for convolution in self._convolutions:
            hidden = _convolve(hidden, *convolution).relu_()
        hidden, state = self._lstm(hidden, state)
        return (hidden[:, 0].relu() @ self._final[0] + self._final[1]).sigmoid(), state


def _convolve(inputs: Tensor, taps: Tensor, bias: Tensor, stride: int) -> Tensor:
    """Three taps over [frames, steps, channels]. Those that would meet the padding are left out."""
    outputs = []
    for centre in range(0, inputs.shape[1], stride):
        near = inputs[:, max(0, centre - 1) : centre + 2]
        used = taps[int(centre == 0) :][: near.shape[1]]
        outputs.append(torch.addmm(bias, near.flatten(1), used.flatten(0, 1)))
    return torch.stack(outputs, 1)
