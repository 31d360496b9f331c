"""Public sentences with a large language model's labels, which are stored under each sentence's digest."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ray_ser.training.words.lessons import Lesson, read_lessons, target

LABELS = Path(__file__).with_name("public_labels.txt")
ROUTINE_SENTENCES = 1000
"""From each source that needs no teacher."""


def digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:10]


def public_lessons(corpora: Path) -> list[Lesson]:
    chats, requests, comments = (
        pd.read_parquet(corpora / name) for name in ("complaint_chats", "requests", "goemotions")
    )
    texts = {digest(text): text for text in (*_sentences(chats.text), *requests.text, *comments.text)}
    lessons = [Lesson(texts[one.text], one.target) for one in read_lessons(LABELS) if one.text in texts]
    for routine in (
        _sentences(chats.text[chats.role == "agent"]),
        requests.text[requests.corpus == "clinc150"],
    ):
        lessons += [Lesson(text, target()) for text in _sample(routine)]
    return lessons


def _sentences(texts: Iterable[str]) -> list[str]:
    return [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+", text)]


def _sample(texts: Iterable[str]) -> list[str]:
    """The same on every run, and short enough to say in one breath."""
    usable = {text for text in texts if 2 <= len(text.split()) <= 24 and text.isascii() and "[" not in text}
    return sorted(usable, key=lambda text: (digest(text), text))[:ROUTINE_SENTENCES]
