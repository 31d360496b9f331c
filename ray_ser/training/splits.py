"""Divides rows by speaker, so that no voice is on both sides."""

import math
import zlib
from collections.abc import Iterator

import pandas as pd

from ray_ser.errors import UsageError
from ray_ser.records import NO_VOICE

VALIDATION_SHARE = 0.1
MOST_SPEAKER_FOLDS = 10
TRIAL_FOLDS, ENOUGH_TRIED = 4, 600


def _shuffled(groups: pd.Series, seed: int = 0) -> list[str]:
    """In an order that depends on the names alone, not on how the data was listed."""
    return sorted(groups.unique(), key=lambda group: (zlib.crc32(f"{group}/{seed}".encode()[::-1]), group))


def hold_out(rows: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and validation rows. A given `split` is obeyed, and its test rows are in neither."""
    rows = rows[rows.split != "test"]
    held = rows.split == "validation"
    # A corpus of one label, such as calm prompts, says nothing about telling labels apart.
    open_corpora = [
        corpus
        for _, corpus in rows.groupby("corpus")
        if not held[corpus.index].any() and (corpus.label.nunique() > 1 or rows.corpus.nunique() == 1)
    ]
    for corpus in open_corpora:
        held |= rows.group.isin(_spare(corpus, "group", seed))
    if not held.any():  # Too few speakers to spare one, so single clips have to do.
        held = rows.name.isin(_spare(rows[rows.label != NO_VOICE], "name", seed))
    if not held.any():
        raise UsageError("there are too few labelled rows: one label needs at least two")
    return rows[~held], rows[held]


def _spare(rows: pd.DataFrame, column: str, seed: int) -> list[str]:
    """About a tenth of the column's values, leaving at least half of every label for training."""
    counts = rows.groupby([column, "label"]).size().unstack(fill_value=0)
    total = counts.to_numpy().sum(0)
    left = total
    spared: list[str] = []
    by_value = dict(zip(counts.index, counts.to_numpy(), strict=True))
    for value in _shuffled(rows[column], seed):
        if (
            len(spared) < max(1, round(VALIDATION_SHARE * len(counts)))
            and (2 * (left - by_value[value]) >= total).all()
        ):
            left = left - by_value[value]
            spared.append(value)
    return spared


def folds(rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each fold's name and which rows it tests: by `fold` where every row has one, else by speaker."""
    if rows.fold.notna().all():
        names = rows.fold
        shared = rows.groupby("speaker").fold.nunique()
        if (shared > 1).any():
            raise UsageError(f"speaker {shared.idxmax()} is in more than one fold")
    elif rows.speaker.notna().all():
        speakers = _shuffled(rows.speaker)
        several = len(speakers) > MOST_SPEAKER_FOLDS
        names = rows.speaker.map({s: str(i % 5) if several else s for i, s in enumerate(speakers)})
    else:
        raise UsageError("cross-validation needs a `fold` or a `speaker` for every row")
    if names.nunique() < 2:
        raise UsageError("cross-validation needs at least two folds or two speakers")
    for name in sorted(names.unique()):
        yield name, names == name


def trial_folds(rows: pd.DataFrame, seed: int = 0) -> tuple[str, list[pd.Series]]:
    """What is kept apart, and the names of each fold's rows. A tenth of few labels would show nothing."""
    rows = rows.drop_duplicates("name")
    if (given := rows.split == "validation").any():
        return "validation rows", [rows.name[given]]
    by_caller = rows.speaker.notna().any() and rows.group.nunique() > 1
    groups = rows.group if by_caller else rows.name
    numbers = groups.map({group: n % TRIAL_FOLDS for n, group in enumerate(_shuffled(groups, seed))})
    needed = math.ceil(TRIAL_FOLDS * ENOUGH_TRIED / len(rows))
    return "callers" if by_caller else "clips", [names for _, names in rows.name.groupby(numbers)][:needed]
