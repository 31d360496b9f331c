"""Keeps a few training clips' features in a model, and brings them back as a corpus when it is adapted."""

import pandas as pd
import torch

from ray_ser.features.extractor import Features
from ray_ser.models.memory import Memory
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS
from ray_ser.records import Example
from ray_ser.storage.filesystem import join
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, FeatureFile
from ray_ser.training.feature_set import chunks, index_features
from ray_ser.training.targets import targets_of, teaches_emotion, weigh

ROWS_PER_LABEL = {"speech": 40, "vocal": 8}
REHEARSED = "rehearsed"
SAME_CLIP = 0.3
"""Root mean square distance in deviations. Different clips lie about 1 apart."""


def remember(model: EmotionModel, rows: pd.DataFrame, seed: int) -> Memory:
    rows = rows[teaches_emotion(rows) & rows.heard].sample(frac=1, random_state=seed).drop_duplicates("name")
    rows = rows[rows.groupby(["kind", "label"]).cumcount() < rows.kind.map(ROWS_PER_LABEL)]
    parts = list(chunks(weigh(rows)))
    batch = model.batch([features for part in parts for features in part.features])
    targets = targets_of(pd.concat(part.rows for part in parts), model)
    return Memory.of(model.network.standardise(batch.acoustic[:, 0]), targets.labels, targets.kinds)


def rehearsed_rows(model: EmotionModel, cache: str) -> pd.DataFrame:
    """Rows of stored features, like any corpus's. None at all for a model that kept no clips."""
    if (memory := model.memory) is None:
        return pd.DataFrame()
    acoustics = model.network.standardise.restore(memory.standardised).half().cpu().numpy()
    examples = [
        Example(
            f"{REHEARSED} {row}",
            model.card.labels[label],
            kind="vocal" if KINDS[kind] == "vocal" else "speech",
        )
        for row, (label, kind) in enumerate(zip(memory.labels.tolist(), memory.kinds.tolist(), strict=True))
    ]
    file = FeatureFile(
        join(cache, "features", f"{REHEARSED}-{model.card.model_id}.parquet"), REHEARSED, CLEAN
    )
    write_features(file.location, examples, [()] * len(examples), [Features(row[None]) for row in acoustics])
    return index_features([file])


def not_relabelled(model: EmotionModel, rehearsed: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Leaves out each kept clip that is among the rows, since their label is the newer one."""
    if model.memory is None:
        return rehearsed
    kept = model.memory.standardised
    nearest = torch.full_like(kept[:, 0], torch.inf)
    for chunk in chunks(rows[rows.heard].assign(has_text=False)):
        for first in range(0, len(chunk.features), len(kept)):
            acoustic = model.batch(chunk.features[first : first + len(kept)]).acoustic[:, 0]
            nearest = nearest.minimum(torch.cdist(kept, model.network.standardise(acoustic)).amin(1))
    return rehearsed[(nearest > SAME_CLIP * kept.shape[1] ** 0.5).cpu().numpy()]
