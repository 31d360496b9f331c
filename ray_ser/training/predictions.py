"""A model's answers on stored features: each clip alone, with all emotions equally likely."""

import numpy as np
import pandas as pd

from ray_ser.config import Decision
from ray_ser.features.text import written_words
from ray_ser.models.fusion import fuse_probabilities
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS
from ray_ser.records import NEUTRAL
from ray_ser.training.passes import run_over


def predict(model: EmotionModel, rows: pd.DataFrame, *decisions: Decision) -> pd.DataFrame:
    """One row for each example and decision, by default every decision that the model can make."""
    rows, outputs = run_over(model, rows)
    labels = list(model.card.labels)
    described = rows[["name", "speaker", "group", "fold", "kind", "label"]].reset_index(drop=True)
    if outputs.kind_logits is not None:
        described["predicted_kind"] = [KINDS[kind] for kind in outputs.kind_logits.argmax(1).tolist()]
    tables = []
    for decision in decisions or model.decisions:
        scores = model.log_probabilities(outputs, decision).exp().cpu().numpy()
        if model.words:
            if NEUTRAL in labels and not model.card.piece_width:
                # A row of text alone is taken as said in a flat voice.
                scores[~rows.heard.to_numpy()] = np.equal(labels, NEUTRAL)
            scores = fuse_probabilities(model.words, list(map(written_words, rows.english)), scores, labels)
        probabilities = pd.DataFrame(scores, columns=labels)
        verdicts = described.assign(
            decision=decision, emotion=probabilities.idxmax(axis=1), confidence=probabilities.max(axis=1)
        )
        tables.append(verdicts.join(probabilities.add_prefix("prob_")))
    return pd.concat(tables, ignore_index=True)


def decide(model: EmotionModel, rows: pd.DataFrame) -> pd.DataFrame:
    """By the model's own default decision."""
    return predict(model, rows, model.card.decision)
