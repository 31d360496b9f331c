"""Starting weights, which both papers leave open and which decide what a short training can find."""

import torch
from torch import Tensor, nn

INPUT, FORGET, CELL, OUTPUT = range(4)
"""torch's order of an LSTM's gates."""
OPEN = 3.0
"""A bias that all but opens a gate. Its negative all but shuts one."""
LEFT_RANDOM = 0.02
FAINT = 0.2
"""A copy of a feature is this small, so that tanh does not bend it."""
CHANGE_GAIN, LEVEL_GAIN = 2.0, 1.5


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
def detect_changes(lstm: nn.LSTM, features: Tensor) -> None:
    """Half the units copy a feature each, and the others fire when it has risen since the last frame.

    `features` is [half the units, inputs], and picks one input in each row.
    """
    inputs, recurrent, bias = _memoryless(lstm)
    copies, detectors = slice(len(features)), slice(len(features), None)
    inputs[CELL, copies] += FAINT * features
    bias[INPUT, copies], bias[CELL, copies] = OPEN, 0
    copied = FAINT * torch.tensor(OPEN).sigmoid() ** 2
    inputs[INPUT, detectors] += CHANGE_GAIN * features
    recurrent[INPUT, detectors, copies] -= CHANGE_GAIN / copied * torch.eye(len(features))


@torch.no_grad()
def detect_extremes(lstm: nn.LSTM, features: Tensor) -> None:
    """Half the units fire when a feature is low, and the others when it is high."""
    inputs, _, _ = _memoryless(lstm)
    inputs[INPUT] += LEVEL_GAIN * torch.cat([-features, features])


def _memoryless(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """Makes each unit give out how far its input gate is open, which at rest is hardly at all."""
    inputs, recurrent, bias = _gates(lstm)
    inputs *= LEFT_RANDOM
    recurrent *= LEFT_RANDOM
    bias[INPUT], bias[FORGET], bias[CELL], bias[OUTPUT] = -OPEN, -OPEN, 2, OPEN
    return inputs, recurrent, bias


def _gates(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """Views of the input weights, the recurrent weights and the bias, by gate and then by unit."""
    inputs, recurrent, bias = (
        lstm.get_parameter(f"{name}_l0").unflatten(0, (4, -1))
        for name in ("weight_ih", "weight_hh", "bias_ih")
    )
    return inputs, recurrent, bias
