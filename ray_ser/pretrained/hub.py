"""Finds a pretrained part on disk, and downloads it only when it is not there."""

import sys
from pathlib import Path
from typing import Any

from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import tqdm
from tokenizers import Tokenizer

from ray_ser.errors import ModelError, UsageError

WHISPER_SIZES = {"tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"}
REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "dslim/distilbert-NER": "dfa2838a127384aabb82ed7719e16dab84c42a2a",
}
"""What these names mean without a revision. Stored models rely on it, so an entry never changes: a newer
revision is named as NAME@REVISION."""
_FILES = ["*.json", "merges.txt", "vocab.txt", "model.safetensors", "model-0*.safetensors"]

# Users of a slow mirror set years here, and httpcore2 fails to connect with any wait over 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


def whisper_name(name: str) -> str:
    """The hub name for a size such as `base` or `base.en`. Any other name or folder stays as it is."""
    size = name.partition("@")[0].removesuffix(".en")
    return f"openai/whisper-{name}" if size in WHISPER_SIZES else name


def revision(name: str) -> str | None:
    """The hub's revision that a name stands for. None for a folder, or for whatever is newest."""
    return None if Path(name).is_dir() else name.partition("@")[2] or REVISIONS.get(name)


def pinned(name: str) -> str:
    """A name that will always mean the part that it means now, from any working folder."""
    if name not in WHISPER_SIZES and Path(name).is_dir():
        return str(Path(name).resolve())
    part = whisper_name(name)
    # A snapshot's folder is named for its commit, even where a branch or a tag was asked for.
    return name if part in REVISIONS else f"{name.partition('@')[0]}@{fetch(part).name}"


def fetch(name: str) -> Path:
    """The folder that holds a part. A cached part costs no request to the hub."""
    try:
        folder = Path(name) if Path(name).is_dir() else _cached(name) or _download(name)
    except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"{name} is not a folder, and could not be fetched from the hub: {cause}") from error
    if missing := _missing(folder):
        raise ModelError(f"{name} is not a usable checkpoint: it has no {missing[0]}")
    return folder


def load_tokenizer(name: str, language: str) -> Tokenizer:
    """A Whisper checkpoint's tokenizer, if it knows the language."""
    tokenizer = Tokenizer.from_file(str(fetch(whisper_name(name)) / "tokenizer.json"))
    if len(language) > 3 or tokenizer.token_to_id(f"<|{language}|>") is None:
        raise UsageError(f"{name} does not know the language {language!r}; give a code such as en, de or es")
    return tokenizer


class _Bar(tqdm):
    """Drawn on the real standard error, since the command's own passes no control characters."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"file": sys.__stderr__, "disable": None})


def _download(name: str, local_files_only: bool = False) -> Path:
    repository = name.partition("@")[0]
    return Path(
        snapshot_download(
            repository,
            revision=revision(name),
            allow_patterns=_FILES,
            local_files_only=local_files_only,
            tqdm_class=_Bar,
        )
    )


def _cached(name: str) -> Path | None:
    try:
        folder = _download(name, local_files_only=True)
    except LocalEntryNotFoundError:
        return None
    # An interrupted download leaves a snapshot that lacks some files.
    return None if _missing(folder) else folder


def _missing(folder: Path) -> list[str]:
    return [name for name in ("config.json", "tokenizer.json", "*.safetensors") if not any(folder.glob(name))]
