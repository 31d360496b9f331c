"""Starting weights, which both papers leave open and which decide what a short training can find."""

import torch
from torch import Tensor, nn

INPUT, FORGET, CELL, OUTPUT = range(4)
"""torch's order of an LSTM's gates."""
OPEN = 3.0
"""A bias that all but opens a gate. Its negative all but shuts one."""
LEFT_RANDOM = 0.005
FAINT = 0.2
"""A copy of a feature is this small, so that tanh does not bend it."""
SHARPNESS = 2.0
"""Both a gate's gain and its bias, so that it is half shut at one deviation."""


@torch.no_grad()
def start_as_keras(network: nn.Module) -> None:
    """Glorot's weights, orthogonal recurrence, and no bias but the forget gate's."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                layer.bias.zero_()
        elif isinstance(layer, nn.LSTM):
            inputs, recurrent, bias = _gates(layer)
            nn.init.xavier_uniform_(inputs.flatten(0, 1))
            nn.init.orthogonal_(recurrent.flatten(0, 1))
            layer.get_parameter("bias_hh_l0").zero_()
            bias.zero_()[FORGET] = 1


@torch.no_grad()
def detect_departures(lstm: nn.LSTM, features: Tensor, memory: float = 0) -> None:
    """Half the units follow a feature each, and the others fall silent when it departs from that.

    `features` is [half the units, inputs], and picks one input in each row. A follower holds the last frame,
    or with a `memory` toward 1 a running mean.
    """
    inputs, recurrent, bias = _gates(lstm)
    followers, detectors = slice(len(features)), slice(len(features), None)
    inputs *= LEFT_RANDOM
    recurrent *= LEFT_RANDOM
    kept = torch.tensor(memory).logit().clamp_min(-OPEN)
    inputs[CELL, followers] += FAINT * features
    bias[:, followers] = torch.tensor([-kept, kept, 0, OPEN])[:, None]
    bias[:, detectors] = torch.tensor([SHARPNESS, -OPEN, 2, SHARPNESS])[:, None]
    followed = FAINT * torch.tensor(OPEN).sigmoid()
    # A fall shuts the input gate, and a rise the output gate.
    for gate, gain in ((INPUT, SHARPNESS), (OUTPUT, -SHARPNESS)):
        inputs[gate, detectors] += gain * features
        recurrent[gate, detectors, followers] -= gain / followed * torch.eye(len(features))


def _gates(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """Views of the input weights, the recurrent weights and the bias, by gate and then by unit."""
    inputs, recurrent, bias = (
        lstm.get_parameter(f"{name}_l0").unflatten(0, (4, -1))
        for name in ("weight_ih", "weight_hh", "bias_ih")
    )
    return inputs, recurrent, bias
