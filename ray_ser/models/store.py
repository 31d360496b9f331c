"""A model's folder: `model.json` and the safetensors files that it names. Nothing here imports torch."""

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
        if (version := fields["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"{location} has model format {version}; this release reads 1 to {FORMAT_VERSION}"
            )
        return ModelCard.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ModelError(f"{join(location, CARD)}: {fault['loc'][0]}: {fault['msg']}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{join(location, CARD)} does not describe a ray-ser model") from error


def read_weights(location: str | None, card: ModelCard) -> bytes:
    return _read_checked(location, card.weights)


def read_words(location: str | None, card: ModelCard) -> bytes | None:
    return _read_checked(location, card.words) if card.words else None


def _read_checked(location: str | None, name: str) -> bytes:
    weights = _read(locate(location), name)
    if _file_name(name.partition("-")[0], weights) != name:
        raise ModelError(f"{join(locate(location), name)} is damaged: its checksum is wrong")
    return weights


def check_writable(location: str) -> None:
    """Fails now, rather than after hours of training."""
    write_bytes(join(location, ".probe"), b"")
    _remove(join(location, ".probe"))


def write_model(location: str, card: ModelCard, weights: bytes, words: bytes | None) -> ModelCard:
    """The card is written last, so a model that was there stays whole until the new one is."""
    parts = {"weights": weights, "words": words}
    names = {part: data and _file_name(part, data) for part, data in parts.items()}
    card = card.model_copy(update={"format_version": FORMAT_VERSION, "model_id": "", **names})
    card = card.model_copy(update={"model_id": _digest(card.model_dump_json().encode())})
    replaced = card
    with suppress(ModelError):
        replaced = describe_model(location)
    for part, data in parts.items():
        if data:
            write_bytes(join(location, _file_name(part, data)), data)
    write_bytes(join(location, CARD), f"{card.model_dump_json(indent=2)}\n".encode())
    for name in {replaced.weights, replaced.words} - {card.weights, card.words}:
        if name:
            _remove(join(location, Path(name).name))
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


def _file_name(part: str, data: bytes) -> str:
    return f"{part}-{_digest(data)}.safetensors"
