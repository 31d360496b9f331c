"""A model's folder: `model.json` and the safetensors file that it names. Nothing here imports torch."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ray_ser.errors import ModelError
from ray_ser.models.card import FORMAT_VERSION, ModelCard
from ray_ser.storage.filesystem import join, read_bytes, resolve, with_retries, write_bytes

STARTER = str(Path(__file__).parents[1] / "starter")
CARD = "model.json"


def locate(location: str | None) -> str:
    """None and the word `starter` name the model inside the package."""
    return STARTER if location in (None, "starter") else str(location)


def describe_model(location: str | None) -> ModelCard:
    """The card of the model at a location, or of the starter model."""
    location = locate(location)
    try:
        fields = json.loads(_read(location, CARD))
        if (version := fields["format_version"]) != FORMAT_VERSION:
            raise ModelError(f"{location} has model format {version}; this release reads {FORMAT_VERSION}")
        return ModelCard.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ModelError(f"{join(location, CARD)}: {fault['loc'][0]}: {fault['msg']}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{join(location, CARD)} does not describe a ray-ser model") from error


def read_weights(location: str | None, card: ModelCard) -> bytes:
    weights = _read(locate(location), card.weights)
    if _weights_name(weights) != card.weights:
        raise ModelError(f"{join(locate(location), card.weights)} is damaged: its checksum is wrong")
    return weights


def check_writable(location: str) -> None:
    """Fails now, rather than after hours of training."""
    write_bytes(join(location, ".probe"), b"")
    _remove(join(location, ".probe"))


def write_model(location: str, card: ModelCard, weights: bytes) -> ModelCard:
    """The card is written last, so a model that was there stays whole until the new one is."""
    card = card.model_copy(update={"weights": _weights_name(weights), "model_id": ""})
    card = card.model_copy(update={"model_id": _digest(card.model_dump_json().encode())})
    replaced = card
    with suppress(ModelError):
        replaced = describe_model(location)
    write_bytes(join(location, card.weights), weights)
    write_bytes(join(location, CARD), f"{card.model_dump_json(indent=2)}\n".encode())
    if replaced.weights != card.weights:
        _remove(join(location, Path(replaced.weights).name))
    return card


def _remove(location: str) -> None:
    filesystem, path = resolve(location)
    with suppress(FileNotFoundError):
        with_retries(lambda: filesystem.rm_file(path), f"remove {location}")


def _read(location: str, name: str) -> bytes:
    try:
        return read_bytes(join(location, name))
    except FileNotFoundError:
        raise ModelError(f"{location} is not a model: it has no {name}") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _weights_name(weights: bytes) -> str:
    return f"weights-{_digest(weights)}.safetensors"
