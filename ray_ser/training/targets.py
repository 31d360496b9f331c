"""What each row should be called, and how much it counts."""

import pandas as pd
import torch

from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS, Targets
from ray_ser.records import NEUTRAL, NO_VOICE

TEXT_ONLY_WEIGHT = 0.5


def kinds_of(rows: pd.DataFrame) -> pd.Series:
    return rows.kind.where(rows.label != NO_VOICE, NO_VOICE)


def teaches_emotion(rows: pd.DataFrame) -> pd.Series:
    """False for rows without a voice, and for a corpus of nothing but neutral speech beside fuller ones.

    A classifier would learn such a corpus's voices and microphones as the sound of neutral. It serves
    the first stage and `Nuisance` instead.
    """
    voiced, calm = rows.label != NO_VOICE, rows.heard & (rows.label == NEUTRAL)
    only_calm = (calm | ~voiced).groupby(rows.corpus).transform("all")
    return voiced & ~only_calm if (calm & ~only_calm).any() else voiced


def weigh(rows: pd.DataFrame, balanced: bool = True) -> pd.DataFrame:
    """Adds `weight`, which makes emotions count equally within speech, vocal sounds and text."""
    if not balanced:
        return rows.assign(weight=1.0)
    voiced = rows[teaches_emotion(rows)]
    stratum = voiced.groupby(["heard", "kind"]).label
    own = voiced.groupby(["heard", "kind", "label"]).label.transform("size")
    weight = stratum.transform("size") / stratum.transform("nunique") / own
    weight = weight.where(voiced.heard, weight * TEXT_ONLY_WEIGHT)
    return rows.assign(weight=weight.reindex(rows.index, fill_value=0))


def targets_of(rows: pd.DataFrame, model: EmotionModel) -> Targets:
    """For rows that have been weighed."""
    columns = (
        pd.Index(model.card.labels).get_indexer(rows.label),
        pd.Index(KINDS).get_indexer(kinds_of(rows)),
        rows.weight.to_numpy("float32"),
    )
    return Targets(*(torch.tensor(column, device=model.device) for column in columns))
