"""What the text branch gets to see in training, so that it learns meaning and not an actor's script."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ray_ser.features.extractor import Features
from ray_ser.records import NEUTRAL
from ray_ser.training.feature_set import Chunk

SCRIPT_WORDS, SCRIPT_LABELS, SCRIPTED_SHARE = 3, 2, 0.3

# What a voice without a text of its own is heard to say. Most upset callers use ordinary words, and
# calm ones sometimes use strong words: these shares bound how far a text can move a verdict.
WORDLESS, MATCHING, UNRELATED = 0.3, 0.13, 0.14
MISHEARD_TEXTS, MISHEARD_PIECES = 0.3, 0.2


def forget_scripts(rows: pd.DataFrame) -> pd.DataFrame:
    """Drops the texts of each corpus in which the same sentences recur under several labels.

    The whole corpus goes, since a transcriber's slips on a fixed sentence also follow the emotion.
    """
    spoken = rows[rows.heard & rows.has_text]
    sentences = spoken[spoken.text.str.count(" ") + 1 >= SCRIPT_WORDS]
    recurring = sentences.groupby(["corpus", "text"]).label.transform("nunique") >= SCRIPT_LABELS
    shares = recurring.groupby(sentences.corpus).mean()
    scripted = rows.heard & rows.corpus.isin(shares.index[shares >= SCRIPTED_SHARE])
    return rows.assign(has_text=rows.has_text & ~scripted)


def lend_texts(chunk: Chunk, rng: np.random.Generator) -> list[Features]:
    """The chunk's features, with text-only rows lent to speech that has no text, and some words misheard."""
    rows, features = chunk.rows, list(chunk.features)
    labels, heard, has_text = rows.label.to_numpy(), rows.heard.to_numpy(), rows.has_text.to_numpy()
    lenders = {label: np.flatnonzero(~heard & (labels == label)) for label in sorted(set(labels[~heard]))}
    topics, anyone = list(lenders), np.flatnonzero(has_text)
    for row in np.flatnonzero(heard & (rows.kind == "speech").to_numpy()):
        draw = rng.random()
        if draw < WORDLESS:
            features[row] = Features(features[row].acoustic)
        elif topics and not has_text[row]:
            topic = NEUTRAL
            if draw < WORDLESS + MATCHING:
                topic = labels[row]
            elif draw < WORDLESS + MATCHING + UNRELATED or NEUTRAL not in lenders:
                topic = topics[rng.integers(len(topics))]
            if topic in lenders:
                lender = chunk.features[lenders[topic][rng.integers(len(lenders[topic]))]]
                features[row] = replace(lender, acoustic=features[row].acoustic)
    for row in np.flatnonzero(rng.random(len(rows)) < MISHEARD_TEXTS):
        if features[row].pieces is not None:
            features[row] = _mishear(features[row], chunk.features[anyone[rng.integers(len(anyone))]], rng)
    return features


def _mishear(features: Features, other: Features, rng: np.random.Generator) -> Features:
    """Typed text is certain throughout, so the attention would never learn to heed a confidence."""
    assert features.pieces is not None and features.confidences is not None and other.pieces is not None
    count = len(features.pieces)
    wrong = rng.random(count) < MISHEARD_PIECES
    pieces = features.pieces.copy()
    pieces[wrong] = other.pieces[rng.integers(len(other.pieces), size=wrong.sum())]
    confidences = np.where(wrong, rng.uniform(0.05, 0.6, count), rng.uniform(0.6, 1, count))
    return Features(features.acoustic, pieces, confidences * features.confidences)
