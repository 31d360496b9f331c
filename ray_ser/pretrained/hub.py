"""Finds a pretrained part on disk, and downloads it only when it is not there."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tokenizers import Tokenizer

from ray_ser.errors import ModelError, UsageError

WHISPER_SIZES = {"tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"}
_FILES = ["*.json", "merges.txt", "vocab.txt", "model.safetensors", "model-0*.safetensors"]


def whisper_name(name: str) -> str:
    """The hub name for a size such as `base` or `base.en`. Any other name or folder stays as it is."""
    return f"openai/whisper-{name}" if name.removesuffix(".en") in WHISPER_SIZES else name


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


def _download(name: str, local_files_only: bool = False) -> Path:
    return Path(snapshot_download(name, allow_patterns=_FILES, local_files_only=local_files_only))


def _cached(name: str) -> Path | None:
    try:
        folder = _download(name, local_files_only=True)
    except LocalEntryNotFoundError:
        return None
    # An interrupted download leaves a snapshot that lacks some files.
    return None if _missing(folder) else folder


def _missing(folder: Path) -> list[str]:
    return [name for name in ("config.json", "tokenizer.json", "*.safetensors") if not any(folder.glob(name))]
