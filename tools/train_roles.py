"""Trains the shipped role model: python tools/train_roles.py CORPORA

Each language learns from its file in role_sentences/. English also learns from CORPORA's complaint_chats
and requests, and from goemotions as talk that belongs to neither role.
"""

import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from ray_ser.conversation.role_words import WEIGHTS, grams, sentences

TEMPLATES = Path(__file__).with_name("role_sentences")
DRAWS, FOLDS = 16, 4
CORPUS_SENTENCES = 8000
FAINTEST = 0.03
"""Smaller weights are left out of the file."""

Source = tuple[str, float, list[str]]
"""A role or "either", the weight of its sentences together, and the sentences."""


def written(path: Path, rng: random.Random) -> Iterator[Source]:
    sections: dict[str, list[str]] = defaultdict(list)
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            section = sections[line.strip("[]")]
        elif not line.startswith("#"):
            section.append(line)
    slots = {name: fillers.split("|") for name, fillers in (row.split(": ") for row in sections.pop("slots"))}

    def draw(template: str) -> str:
        chosen = re.sub(r"\{([^{}]*)\}", lambda match: rng.choice(match[1].split("|")), template)
        if "{" in chosen:
            return draw(chosen)
        return re.sub(r"<(\w+)>", lambda match: rng.choice(slots[match[1]]), chosen)

    for role, templates in sections.items():
        yield role, 1.0, [draw(template) for template in templates for _ in range(DRAWS)]


def english_corpora(corpora: Path, rng: random.Random) -> Iterator[Source]:
    def sample(texts: pd.Series) -> list[str]:
        return rng.sample(sorted({one for text in texts for one in sentences(text)}), CORPUS_SENTENCES)

    chats, requests, comments = (
        pd.read_parquet(corpora / name) for name in ("complaint_chats", "requests", "goemotions")
    )
    yield "agent", 0.7, sample(chats.text[chats.role == "agent"])
    yield "customer", 0.5, sample(chats.text[chats.role == "customer"])
    # CLINC150's are orders to an assistant, which an agent's instructions resemble.
    yield "customer", 0.2, sample(requests.text[requests.corpus != "clinc150"])
    yield "either", 0.5, sample(comments.text[comments.split == "train"])


def as_heard(sentence: str, rng: random.Random) -> str:
    """Pauses cut sentences, and the transcriber loses words."""
    words = sentence.split()
    if rng.random() < 0.2 and len(words) > 5:
        cut = rng.randrange(3, len(words) - 2)
        words = rng.choice([words[:cut], words[cut:]])
    return " ".join(word for word in words if rng.random() > 0.05)


def fit(sources: list[Source], rng: random.Random) -> dict[str, float]:
    rows = [
        (heard, label == "agent", share / len(texts) / (2 if role == "either" else 1))
        for role, share, texts in sources
        for heard in (as_heard(text, rng) for text in texts)
        for label in (("agent", "customer") if role == "either" else (role,))
    ]
    texts, is_agent, weights = zip(*rows, strict=True)
    counter = CountVectorizer(analyzer=grams, min_df=3)
    # Without an intercept, words that the model has not seen count for neither role.
    model = LogisticRegression(alpha=1e-3, fit_intercept=False, tol=1e-5, max_iter=500)
    model.fit(counter.fit_transform(texts), is_agent, np.array(weights))
    found = zip(counter.get_feature_names_out(), model.coef_[0].tolist(), strict=True)
    return {gram: weight for gram, weight in found if abs(weight) >= FAINTEST}


def calibration(own: list[Source], others: list[Source], rng: random.Random) -> float:
    """The factor that makes true log odds of the scores, on templates that a model has not seen."""
    scores, is_agent = [], []
    for fold in range(FOLDS):
        kept = [(role, share, _folded(texts, fold, False)) for role, share, texts in own]
        weights = fit(kept + others, rng)
        for role, _, texts in own:
            for text in _folded(texts, fold, True) if role != "either" else ():
                scores.append([sum(weights.get(gram, 0) for gram in grams(text))])
                is_agent.append(role == "agent")
    return float(LogisticRegression(fit_intercept=False).fit(scores, is_agent).coef_[0, 0])


def _folded(texts: list[str], fold: int, inside: bool) -> list[str]:
    return [text for row, text in enumerate(texts) if (row // DRAWS % FOLDS == fold) == inside]


def main(corpora: Path) -> None:
    languages = {}
    for path in sorted(TEMPLATES.glob("*.txt")):
        rng = random.Random(0)
        own, others = (
            list(written(path, rng)),
            list(english_corpora(corpora, rng) if path.stem == "en" else ()),
        )
        scale, weights = calibration(own, others, rng), fit(own + others, rng)
        languages[path.stem] = {gram: round(scale * weight, 2) for gram, weight in weights.items()}
        print(f"{path.stem}: {len(languages[path.stem])} n-grams")
    model = {"format_version": 1, "languages": languages}
    WEIGHTS.write_text(json.dumps(model, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
