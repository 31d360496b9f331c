"""Fits a network, and keeps the epoch that does best on the validation speakers, or else the last."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn import functional as F

from ray_ser.models.batch import Batch
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import Targets
from ray_ser.models.recipe import Schedule
from ray_ser.records import NO_VOICE
from ray_ser.training.descent import move_toward, optimiser, step
from ray_ser.training.feature_set import chunks
from ray_ser.training.nuisance import Nuisance
from ray_ser.training.passes import run_over
from ray_ser.training.targets import targets_of, weigh
from ray_ser.training.team import Team
from ray_ser.training.texts import lend_texts

TEXTS_PER_LABEL = 2500
"""An epoch takes a fresh sample of text-only rows, which are often many and skewed."""
FEWEST_STEPS = 24
"""On little data the batches shrink, so that an epoch still has this many steps."""
LENGTH_JITTER = 0.13
"""So that clips of about one length meet others in each epoch."""
POOLED_SHARE = 0.4
"""Of the epochs."""


@dataclass(frozen=True)
class Lesson:
    training: pd.DataFrame
    validation: pd.DataFrame
    schedule: Schedule
    for_calls: bool
    seed: int = 0
    by_accuracy: bool = False
    """Whether the plain share of right answers picks the epoch, as in the papers."""
    pools: bool = False
    """Whether the validation rows pick no epoch, and are trained on in the last ones."""

    @property
    def pooled(self) -> Lesson:
        """As it is in the last epochs."""
        return replace(self, training=pd.concat([self.training, self.validation])) if self.pools else self


def fit_classifier(
    model: EmotionModel, parameters: Sequence[nn.Parameter], lesson: Lesson, team: Team
) -> dict[str, Any]:
    """Leaves the model with weights that never learnt the validation rows, and returns the last epoch's.

    Every worker walks the same batches and takes its part of each, so their number changes nothing.
    """
    network, schedule = model.network, lesson.schedule
    descent = optimiser(parameters, schedule)
    judged = copy.deepcopy(model) if schedule.averaged_steps else model
    network.share_statistics(team.total if team.size > 1 else None)
    state: dict[str, Any] | None = team.resume()
    if state:
        network.load_state_dict(state["network"])
        judged.network.load_state_dict(state["judged"])
        descent.load_state_dict(state["descent"])
    else:
        best = copy.deepcopy(network.state_dict())
        state = {"epoch": 0, "steps": 0, "merit": _merit(model, lesson), "best": best}
    for epoch in range(state["epoch"], schedule.epochs):
        torch.manual_seed(hash((lesson.seed, epoch, team.rank)))
        network.train()
        pooling = lesson.pools and epoch >= (1 - POOLED_SHARE) * schedule.epochs
        for done, batch, targets, rows in _batches(model, lesson.pooled if pooling else lesson, epoch, team):
            losses = network.losses(batch, targets) if batch else network.no_losses()
            if losses is not None:
                (losses.sum() / rows).backward(inputs=list(parameters))
            team.sum_gradients(parameters)
            step(descent, schedule, epoch + done)
            state["steps"] += 1
            if judged is not model:
                # Early on it is a shorter average, or the untrained weights would linger in it.
                share = max(1 / schedule.averaged_steps, 4 / (3 + state["steps"]))
                move_toward(judged.network, network, share)
        network.eval()
        if not pooling and (merit := _merit(judged, lesson)) >= state["merit"]:
            state |= {"merit": merit, "best": copy.deepcopy(judged.network.state_dict())}
        state["judged"] = judged.network.state_dict()
        state |= {"epoch": epoch + 1, "network": network.state_dict(), "descent": descent.state_dict()}
        team.finish_epoch(epoch + 1, state)
    last = copy.deepcopy(judged.network.state_dict())
    network.load_state_dict(state["best"])
    network.share_statistics(None)
    return last


def _batches(
    model: EmotionModel, lesson: Lesson, epoch: int, team: Team
) -> Iterator[tuple[float, Batch | None, Targets, int]]:
    """The share of the epoch that is done, this worker's part of a batch, and the whole batch's size."""
    rng = np.random.default_rng([lesson.seed, epoch])
    rows = lesson.training.sample(frac=1, random_state=rng)
    rows = rows[rows.heard | (rows.groupby(["heard", "label"]).cumcount() < TEXTS_PER_LABEL)]
    rows = weigh(rows, lesson.for_calls)
    batch_rows = lesson.schedule.batch_rows
    if not lesson.schedule.whole_batches:
        batch_rows = min(batch_rows, max(16, len(rows) // FEWEST_STEPS))
    if lesson.schedule.by_length:
        rows = rows.iloc[np.argsort(rows.frames.to_numpy() * rng.lognormal(0, LENGTH_JITTER, len(rows)))]
    done = 0
    for chunk in chunks(rows, rng):
        features = lend_texts(chunk, rng) if lesson.for_calls else chunk.features
        targets = targets_of(chunk.rows, model)
        nuisance = Nuisance(chunk, model, rng.spawn(1)[0]) if lesson.for_calls else None
        batches = np.array_split(np.arange(len(features)), math.ceil(len(features) / batch_rows))
        if lesson.schedule.by_length:
            rng.shuffle(batches)
        for places in batches:
            mine = slice(int(places[0]) + team.rank, int(places[-1]) + 1, team.size)
            batch = model.batch(features[mine]) if features[mine] else None
            if batch and nuisance:
                batch = nuisance.add_to(batch)
            yield done / len(rows), batch, targets.of(mine), len(places)
            done += len(places)


def _merit(model: EmotionModel, lesson: Lesson) -> float:
    """Balanced accuracy, softened: on one or two speakers the plain count is mostly noise."""
    rows = lesson.validation
    if rows.empty or lesson.pools:
        return 0
    rows, outputs = run_over(model, rows[rows.label != NO_VOICE], lend=lesson.for_calls and rows.heard.any())
    targets = targets_of(weigh(rows), model)
    if lesson.by_accuracy:
        return float((outputs.logits.argmax(1) == targets.labels).float().mean())
    # Standardised logits, so that an epoch cannot win by being more or less sure of itself.
    logits = outputs.logits.log_softmax(1).clamp_min(-30)
    logits = 2 * logits / logits.std(1).mean().clamp_min(1e-6)
    right = torch.exp(-F.cross_entropy(logits, targets.labels, reduction="none"))
    return float((right * targets.weights).sum() / targets.weights.sum())
