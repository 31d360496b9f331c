"""A frozen linear layer, with the steps around it that a kernel can take in the same pass."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F


class Dense(nn.Module):
    """The readable path. `norm` holds the weights and the biases of a layer norm that comes first."""

    def __init__(self, product: Callable[[Tensor], Tensor], norm: Tensor | None, gelu: bool) -> None:
        super().__init__()
        self._product, self._norm, self._gelu = product, norm, gelu

    def forward(self, inputs: Tensor, onto: Tensor | None = None) -> Tensor:
        outputs = self._product(inputs if self._norm is None else normalised(inputs, self._norm))
        outputs = F.gelu(outputs) if self._gelu else outputs
        return outputs if onto is None else outputs.add_(onto)


def normalised(states: Tensor, norm: Tensor) -> Tensor:
    return F.layer_norm(states, states.shape[-1:], *norm)
