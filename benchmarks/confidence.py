"""Whether the first paper's confidence correction helps its text branch, as word error grows.

python benchmarks/confidence.py --keep FOLDER [--corpora FOLDER] [--sentences N]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from calls import CORPORA
from intervals import recall
from misheard import Transcripts, error_of, hear, snr_for
from sklearn.metrics import roc_auc_score

from ray_ser.features.extractor import Extractor, Features
from ray_ser.features.text import spoken_form, written_words
from ray_ser.inputs.recording import digest
from ray_ser.models.attention import CorrectedAttention
from ray_ser.models.papers.paper_recipes import RECONSTRUCTION
from ray_ser.records import Example
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, FeatureFile
from ray_ser.training.feature_set import index_features
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.predictions import predict
from ray_ser.training.team import Team

LABELS = ("angry", "happy", "neutral", "sad")
"""IEMOCAP's four."""
FEWEST_WORDS, MOST_WORDS = 4, 12
WORD_ERRORS = (10, 30, 50)
FOLDS = 3
RECIPE = replace(
    RECONSTRUCTION,
    classifier=RECONSTRUCTION.classifier.model_copy(update={"epochs": 12}),
    bank=None,
    decision="classifier",
)
SILENT = Features(np.zeros((1, 33), np.float16))
"""Piper's voice says nothing of the emotion."""


def choose_sentences(corpora: Path, count: int) -> pd.DataFrame:
    """As many of each label, in plain words: no digits, symbols or masked names."""
    rows = pd.read_parquet(corpora / "goemotions").drop_duplicates("text")
    plain = rows.text.str.fullmatch("[A-Za-z ,.!?'\u2019]+")
    short = rows.text.str.split().str.len().between(FEWEST_WORDS, MOST_WORDS)
    rows = rows[plain & short & rows.label.isin(LABELS)].groupby("label")
    return rows.sample(count // len(LABELS), random_state=0).sample(frac=1, random_state=0)


def stored(
    sentences: pd.DataFrame, transcripts: Transcripts, extractor: Extractor, keep: Path
) -> pd.DataFrame:
    path = keep / f"{digest(repr(transcripts))}.parquet"
    if not path.exists():
        examples = [
            Example(str(number), label, fold=str(number % FOLDS))
            for number, label in enumerate(sentences.label)
        ]
        write_features(
            str(path), examples, transcripts, extractor.read([SILENT] * len(examples), transcripts)
        )
    return index_features([FeatureFile(str(path), "goemotions", CLEAN)])


def cross_validate(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Each fold has a seed of its own, and every sentence is tested once."""
    for seed, (_, test) in enumerate(rows.groupby("fold")):
        model = fit(RECIPE, plan_lesson(rows.drop(test.index), RECIPE, seed), Team())
        yield predict(model, test).assign(seed=0)


def compare(title: str, rows: pd.DataFrame, doubts: bool = True) -> None:
    corrected = CorrectedAttention.forward
    arms = {
        "corrected": corrected,
        "equation 2 alone": lambda self, e, c, mask: self.alpha(e, mask),
    }
    if doubts:
        arms["equation 4 without confidences"] = lambda self, e, c, mask: corrected(self, e, 0 * c, mask)
    figures = {}
    for name, attend in arms.items():
        with patch.object(CorrectedAttention, "forward", attend):
            figures[name] = recall(pd.concat(cross_validate(rows), ignore_index=True))
        gain = "" if name == "corrected" else f"; the correction gains {figures['corrected'] - figures[name]}"
        print(f"{title}, {name}: UA {figures[name]}{gain}", flush=True)


def telling(texts: list[str], transcripts: Transcripts) -> float:
    """How well confidence ranks the words that were said above those that were not, as an AUC."""
    words = [
        (spoken_form(word.text) in spoken_form(text).split(), word.confidence)
        for text, heard in zip(texts, transcripts, strict=True)
        for word in heard
    ]
    return roc_auc_score(*zip(*words, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, required=True, help="for speech, transcripts and features")
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--sentences", type=int, default=1200)
    args = parser.parse_args()
    args.keep.mkdir(parents=True, exist_ok=True)
    sentences, extractor = choose_sentences(args.corpora, args.sentences), Extractor(RECIPE.features)
    texts = sentences.text.tolist()
    compare("True text", stored(sentences, list(map(written_words, texts)), extractor, args.keep), False)
    for wanted in WORD_ERRORS:
        snr_db = snr_for(wanted, texts, args.keep)
        heard = hear(texts, snr_db, args.keep)
        print(f"At {snr_db} dB, confidence finds misheard words with an AUC of {telling(texts, heard):.2f}")
        compare(f"Word error {error_of(texts, heard):.1f}", stored(sentences, heard, extractor, args.keep))


if __name__ == "__main__":
    main()
