"""Public sentences, and the teachers' labels for them."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from ray_ser.training.words.lessons import Lesson, target

GOEMOTIONS = {"angry": 0.85, "disgust": 0.85, "sad": 0.6, "fear": 0.3, "surprise": 0.15, "neutral": 0.1}
"""The dissatisfaction that each of its labels stands for."""
ENTAILMENT_SHARE, GOEMOTIONS_SHARE = 0.35, 0.35
UNSURE = 0.12, 0.7
"""A feeling or a signal that the teacher puts between these is left unknown."""
COMPLAINT_ODDS, ODDS_SCALE = 4.5, 1.5
"""The entailment model hears a complaint in any request, so its log odds are moved down and flattened."""


def public_texts(corpora: Path) -> pd.DataFrame:
    """`text`, with `emotion` where GoEmotions has one, and `routine` for those that need no teacher."""
    chats, requests, comments = (
        pd.read_parquet(corpora / name) for name in ("complaint_chats", "requests", "goemotions")
    )
    taught = [
        *_sample(_sentences(chats[chats.role == "customer"].text), 5000),
        *_sample(requests[requests.corpus == "banking77"].text, 2500),
        *_sample(requests[requests.corpus == "natcs"].text, 1000),
        *_sample(comments[comments.split == "train"].text, 4000),
    ]
    routine = [
        *_sample(_sentences(chats[chats.role == "agent"].text), 1000),
        *_sample(requests[requests.corpus == "clinc150"].text, 1000),
    ]
    rows = pd.DataFrame({"text": taught + routine, "routine": [False] * len(taught) + [True] * len(routine)})
    emotions = dict(zip(comments.text.str.strip(), comments.label, strict=True))
    return rows.assign(emotion=rows.text.map(emotions)).drop_duplicates("text")


def public_lessons(
    rows: pd.DataFrame,
    entailment: Callable[[Sequence[str]], np.ndarray],
    imitation: Callable[[Sequence[str]], np.ndarray],
) -> list[Lesson]:
    taught = rows[~rows.routine]
    texts = taught.text.tolist()
    targets = imitation(texts).copy()
    entailed = 0.9 * expit((entailment(texts) - COMPLAINT_ODDS) / ODDS_SCALE)
    level = targets[:, 0] + ENTAILMENT_SHARE * (entailed - targets[:, 0])
    labelled = taught.emotion.map(GOEMOTIONS).fillna(0).to_numpy(float)
    targets[:, 0] = level + GOEMOTIONS_SHARE * taught.emotion.notna().to_numpy() * (labelled - level)
    others = targets[:, 1:]
    others[(others > UNSURE[0]) & (others < UNSURE[1])] = np.nan
    return [*map(Lesson, texts, targets), *(Lesson(text, target()) for text in rows.text[rows.routine])]


def _sentences(texts: Iterable[str]) -> list[str]:
    return [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+", text)]


def _sample(texts: Iterable[str], count: int) -> list[str]:
    """The same on every run, and short enough to say in one breath."""
    usable = {
        text.strip() for text in texts if 2 <= len(text.split()) <= 24 and text.isascii() and "[" not in text
    }
    return sorted(usable, key=lambda text: hashlib.sha256(text.encode()).digest())[:count]
