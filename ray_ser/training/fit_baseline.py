"""Fits the baseline on calls that are made up from the validation speakers' clips, in every mix of moods."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.models.baseline import FULL_S, Baseline
from ray_ser.models.recipe import Schedule
from ray_ser.records import NEUTRAL
from ray_ser.training.descent import optimiser, step

CALLS, MOST_TURNS = 4000, 32
FEWEST_SPEAKERS, FEWEST_CALM_CLIPS = 4, 4
SCHEDULE = Schedule(epochs=20, batch_rows=250, learning_rate=0.03, weight_decay=0.01, anneal=True)
CALM, ONE_MOOD, FLARING = 0.15, 0.25, 0.48
"""Shares of the calls: calm throughout, in one emotion throughout, and a mix of the two. The rest wander."""
ANGRY_THROUGHOUT = 0.85
"""Of the calls in one emotion. A caller who sounds happy or sad in every turn more often has such a voice."""
STRANGENESS = 2.5
"""Real callers and lines differ more than one corpus's actors do. So each call is shifted by up to this
many times the difference between two calm clips, and its emotions are made stronger or weaker."""
VIGOUR = 0.45


def fit_baseline(rows: pd.DataFrame, scores: Tensor, labels: tuple[str, ...]) -> Baseline | None:
    """From the log probabilities of each row alone. None if too few speakers are heard in several moods."""
    rows = rows.reset_index(drop=True)
    speakers = _speakers(rows[rows.heard & (rows.kind == "speech") & rows.speaker.notna()])
    if len({name for name, _ in speakers}) < FEWEST_SPEAKERS:
        return None
    rng, neutral = np.random.default_rng(0), labels.index(NEUTRAL)
    voices = list(speakers.values())
    calls = torch.tensor(np.stack([_call(voices[rng.integers(len(voices))], rng) for _ in range(CALLS)]))
    truths = torch.tensor(pd.Index(labels).get_indexer(rows.label))[calls].where(calls >= 0, -1)
    device, scores = scores.device, (scores - scores.mean(1, keepdim=True)).cpu()
    calm = scores[np.concatenate([voice[NEUTRAL] for voice in voices])]
    means = torch.stack([scores[calls[truths == label]].mean(0) for label in range(len(labels))]).nan_to_num()
    counts = truths[truths >= 0].bincount(minlength=len(labels))
    weights = 1 / counts.clamp_min(1)

    baseline = Baseline(len(labels))
    with torch.no_grad():
        baseline.calm.copy_(calm.mean(0))
        baseline.calmness.weight.zero_()[0, len(labels) + neutral] = 1

    def descend(parameters: list[torch.nn.Parameter], strangeness: float, vigour: float) -> None:
        descent = optimiser(parameters, SCHEDULE)
        for epoch in range(SCHEDULE.epochs):
            for done, part in enumerate(torch.randperm(CALLS).split(SCHEDULE.batch_rows)):
                one, other = calm[torch.randint(len(calm), (2, len(part), 1))]
                shift = (one - other) * torch.rand(len(part), 1, 1) * strangeness
                stretch = (means[truths[part]] - means[neutral]) * torch.randn(len(part), 1, 1) * vigour
                alone = (scores[calls[part]] + shift + stretch).log_softmax(-1)
                judged = baseline(alone, FULL_S * (calls[part] >= 0))
                loss = F.nll_loss(judged.flatten(0, 1), truths[part].flatten(), weights, ignore_index=-1)
                loss.backward(inputs=parameters)
                step(descent, SCHEDULE, epoch + done * SCHEDULE.batch_rows / CALLS)

    descend([one for one in baseline.parameters() if one is not baseline.sharpness], STRANGENESS, VIGOUR)
    # Those calls teach it whom to trust, and leave it far less sure than it has reason to be.
    descend([baseline.sharpness], 0, 0)
    return baseline.to(device).eval()


def _speakers(rows: pd.DataFrame) -> dict[tuple, dict[str, np.ndarray]]:
    """Row numbers by label, for each speaker and copy that has calm clips and others."""
    return {
        key: {str(label): clips.index.to_numpy() for label, clips in own.groupby("label")}
        for key, own in rows.groupby(["speaker", "variant"])
        if FEWEST_CALM_CLIPS <= (own.label == NEUTRAL).sum() < len(own)
    }


def _call(voice: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Row numbers of one speaker's turns, padded with -1."""
    moods = np.array(list(voice))
    emotion, draw = rng.choice(moods[moods != NEUTRAL]), rng.random()
    if CALM <= draw < CALM + ONE_MOOD * ANGRY_THROUGHOUT and "angry" in voice:
        emotion = "angry"
    if draw < CALM + ONE_MOOD + FLARING:
        calm = 1 if draw < CALM else 0 if draw < CALM + ONE_MOOD else rng.beta(2, 1.5)
        mix = calm * (moods == NEUTRAL) + (1 - calm) * (moods == emotion)
    else:
        mix = rng.dirichlet(np.where(moods == NEUTRAL, 1, 0.5))
    counts = rng.multinomial(round(2 * (MOST_TURNS / 2) ** rng.random()), mix)
    turns = np.concatenate(
        [
            rng.choice(voice[mood], count, replace=count > len(voice[mood]))
            for mood, count in zip(moods, counts, strict=True)
        ]
    )
    return np.pad(turns, (0, MOST_TURNS - len(turns)), constant_values=-1)
