"""A pretrained part's settings and weights, from files in transformers' layout.

Importing transformers' own networks would double the time that a worker takes to start.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ray_ser.errors import ModelError
from ray_ser.pretrained.hub import fetch, whisper_name


@dataclass(frozen=True)
class Checkpoint:
    """`checkpoint / "encoder"` is the same, with only that part's weights."""

    name: str
    config: Mapping[str, Any]
    generation: Mapping[str, Any]
    places: Mapping[str, tuple[Path, str]]
    """Each tensor's file, and its name in there."""

    def __truediv__(self, part: str) -> Self:
        inside = (key for key in self.places if key.startswith(f"{part}."))
        return replace(self, places={key[len(part) + 1 :]: self.places[key] for key in inside})

    def __getitem__(self, key: str) -> Tensor:
        """In float32. It is mapped from disk, so only what is read takes memory, until it is dropped."""
        if key not in self.places:
            raise ModelError(f"{self.name} is not a whole checkpoint: a part of it has no {key}")
        path, stored = self.places[key]
        with safe_open(path, "pt") as file:
            return file.get_tensor(stored).float()

    def affine(self, layer: str) -> tuple[Tensor, Tensor]:
        """A layer's weight and its bias, which is zero if it has none."""
        weight, bias = self[f"{layer}.weight"], f"{layer}.bias"
        return weight, self[bias] if bias in self.places else torch.zeros(len(weight))

    def norm(self, layer: str) -> Tensor:
        return torch.stack(self.affine(layer))


def open_checkpoint(name: str, rename: Callable[[str], str]) -> Checkpoint:
    folder = fetch(name)
    places: dict[str, tuple[Path, str]] = {}
    try:
        config = json.loads((folder / "config.json").read_bytes())
        own = folder / "generation_config.json"
        generation = json.loads(own.read_bytes()) if own.exists() else config
        for path in [*folder.glob("model.safetensors")] or folder.glob("model-*.safetensors"):
            with safe_open(path, "pt") as file:
                places |= {rename(key): (path, key) for key in file.keys()}  # noqa: SIM118
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"{name} is not a usable checkpoint: {error}") from error
    return Checkpoint(name, config, generation, places)


def load_whisper(name: str) -> Checkpoint:
    checkpoint = open_checkpoint(whisper_name(name), lambda key: key.removeprefix("model."))
    if (kind := checkpoint.config.get("model_type")) != "whisper":
        raise ModelError(f"{name} is not a Whisper checkpoint: its type is {kind}")
    return checkpoint
