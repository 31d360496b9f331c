"""BERT's encoder, which DistilBERT shares. Its parts have transformers' names, as stored words rely on."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.pretrained.checkpoint import open_checkpoint

NORM_EPSILON = 1e-12
_FROM_DISTILBERT = {
    "distilbert.": "",
    "transformer.": "encoder.",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


class Bert(nn.Module):
    """With the checkpoint's `classifier`, if it has one."""

    embeddings: Any
    encoder: Any

    def __init__(self, name: str) -> None:
        super().__init__()
        source = open_checkpoint(name, _as_bert)
        self.config = source.config
        self._heads: int = self.config.get("num_attention_heads") or self.config["n_heads"]
        for key in source.places:
            if key.endswith(".weight") and not key.startswith("pooler."):
                path = key.removesuffix(".weight")
                self._attach(path, _layer(path, *source.affine(path)))
        self.width: int = self.embeddings.word_embeddings.embedding_dim

    def embed(self, pieces: Tensor) -> Tensor:
        return self.embeddings.word_embeddings(pieces)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """From embeddings [texts, pieces, width] to the last layer's states."""
        if kinds := getattr(self.embeddings, "token_type_embeddings", None):
            x = x + kinds.weight[0]
        x = self.embeddings.LayerNorm(x + self.embeddings.position_embeddings.weight[: x.shape[1]])
        for number in range(len(list(self.encoder.layer.children()))):
            layer = getattr(self.encoder.layer, str(number))
            own, merge = layer.attention.self, layer.attention.output
            q, k, v = (
                part(x).unflatten(2, (self._heads, -1)).transpose(1, 2)
                for part in (own.query, own.key, own.value)
            )
            mixed = F.scaled_dot_product_attention(q, k, v, None if mask is None else mask[:, None, None])
            x = merge.LayerNorm(x + merge.dense(mixed.transpose(1, 2).flatten(2)))
            x = layer.output.LayerNorm(x + layer.output.dense(F.gelu(layer.intermediate.dense(x))))
        return x

    def _attach(self, path: str, layer: nn.Module) -> None:
        *parents, own = path.split(".")
        parent: nn.Module = self
        for name in parents:
            if not hasattr(parent, name):
                parent.add_module(name, nn.Module())
            parent = parent.get_submodule(name)
        parent.add_module(own, layer)


def _as_bert(key: str) -> str:
    for theirs, berts in _FROM_DISTILBERT.items():
        key = key.replace(theirs, berts)
    return key


def _layer(path: str, weight: Tensor, bias: Tensor) -> nn.Module:
    if path.endswith("_embeddings"):
        return nn.Embedding.from_pretrained(weight)
    # A layer of full size would first be filled with noise, and on the meta device would import sympy.
    layer: Any = nn.Linear(1, 1) if weight.ndim == 2 else nn.LayerNorm(len(weight), NORM_EPSILON)
    layer.weight, layer.bias = nn.Parameter(weight, False), nn.Parameter(bias, False)
    if weight.ndim == 2:
        layer.out_features, layer.in_features = weight.shape
    return layer
