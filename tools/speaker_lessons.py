"""Teaches the speaker network to know a voice again, on another line and in another mood."""

from collections.abc import Collection

import numpy as np
import torch
from speaker_corpora import Voices, corpus_of
from speaker_lines import WARPS, Lines, with_effort
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.speakers.network import WIDTH, SpeakerNetwork, spectra

ODDS = {"librispeech": 1.2, "cremad": 3, "emodb": 8}
"""Of each of a corpus's speakers being drawn. Only the actors show that a voice stays itself in anger."""
AROUSAL = {"angry": 1.0, "happy": 0.6, "fear": 0.6, "disgust": 0.3}
VOICES, CROP_HOPS = 64, 60
RATE, DECAY, WARM_STEPS = 0.01, 0.1, 60


class Lessons:
    def __init__(self, voices: Voices) -> None:
        torch.manual_seed(0)
        self._rng, self._lines = np.random.default_rng(0), Lines()
        self._names = list(voices)
        self._spectra = [_by_emotion(clips) for clips in voices.values()]
        self.network = SpeakerNetwork()
        self._centres = nn.Parameter(0.05 * torch.randn(len(voices) * len(WARPS), WIDTH))

    def teach(self, steps: int, without: Collection[str] = ()) -> None:
        odds = np.array([ODDS[corpus_of(name)] * (name not in without) for name in self._names])
        # Muon reaches in a fifth of the steps what AdamW does, but it is for whole matrices only.
        matrices = [layer.weight for layer in (self.network.first, self.network.second, self.network.widen)]
        others = [one for one in self.network.parameters() if all(one is not other for other in matrices)]
        optimisers = (
            torch.optim.Muon(matrices, RATE, DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([*others, self._centres], RATE, weight_decay=DECAY, fused=True),
        )
        self.network.train()
        for step in range(1, steps + 1):
            loss = self._loss(self._rng.choice(len(odds), VOICES, False, odds / odds.sum()))
            loss.backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = RATE * min(step / WARM_STEPS, 1, (1 - step / steps) / 0.7)
                optimiser.step()
                optimiser.zero_grad()
            if step % 500 == 0:
                print(f"step {step}: loss {loss.item():.2f}", flush=True)
        self.network.eval()

    def _loss(self, chosen: np.ndarray) -> Tensor:
        rows = torch.stack([crop for index in chosen for crop in self._twins(self._spectra[index])]).float()
        power, arousal = rows[..., :-1].contiguous(), rows[..., -1].mean(1)
        changed = (arousal == 0) & (torch.rand(len(rows)) < 0.25)
        efforts = torch.empty(int(changed.sum())).uniform_(-0.3, 1)
        power[changed], arousal[changed] = with_effort(power[changed], efforts), (1.3 * efforts).clamp(0, 1)
        warps = torch.randint(len(WARPS), (VOICES,))
        features = self._lines(power.unflatten(0, (VOICES, 2)), warps)
        with torch.autocast("cpu", torch.bfloat16):
            activations, weights = self.network(features.bfloat16())
            pooled = (F.normalize(weights, p=1)[:, None] @ activations)[:, 0]
        outputs = self.network.project(pooled.float())
        prints = F.normalize(outputs[:, :WIDTH])
        # Each crop must pick its voice among all by a margin, and its twin among the batch.
        voices = (torch.tensor(chosen) * len(WARPS) + warps).repeat_interleave(2)
        cosines = prints @ F.normalize(self._centres).T - 0.1 * F.one_hot(voices, len(self._centres))
        twins = (12 * prints @ prints.T).fill_diagonal_(-99)
        loss = F.cross_entropy(20 * cosines, voices) + F.cross_entropy(twins, torch.arange(2 * VOICES) ^ 1)
        return loss + 2 * F.mse_loss(outputs[:, WIDTH], arousal)

    def _twins(self, emotions: dict[str, Tensor]) -> list[Tensor]:
        """Half of an actor's pairs set calm against anger."""
        opposed = "angry" in emotions and self._rng.random() < 0.5
        labels = ("neutral", "angry") if opposed else self._rng.choice(list(emotions), 2)
        firsts = [self._rng.integers(len(emotions[label]) - CROP_HOPS) for label in labels]
        return [emotions[label][first:][:CROP_HOPS] for label, first in zip(labels, firsts, strict=True)]


def _by_emotion(clips: list[tuple[str, np.ndarray]]) -> dict[str, Tensor]:
    """Each emotion's spectra, with its arousal as a last column."""
    emotions: dict[str, list[Tensor]] = {}
    for label, clip in clips:
        power = spectra(clip.astype(np.float32))
        labelled = F.pad(power / power.sum(1).mean(), (0, 1), value=AROUSAL.get(label, 0.0))
        emotions.setdefault(label, []).append(labelled.bfloat16())
    return {label: rows for label, own in emotions.items() if len(rows := torch.cat(own)) > CROP_HOPS}
