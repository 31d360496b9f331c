"""The second paper's systems: one CNN, or one for the kind of sound and another for speech."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ray_ser.models.batch import Batch
from ray_ser.models.card import ModelCard
from ray_ser.models.network import SPEECH, VOCAL, Hearing, Network, Outputs, Targets, Total
from ray_ser.models.papers.cnn_blocks import Block
from ray_ser.models.papers.cnns import CNNS
from ray_ser.models.papers.other_voices import MEL_BANDS, as_other_voices
from ray_ser.models.papers.paper_recipes import SOUNDS, Stage
from ray_ser.models.papers.shared_norm import SharedNorm
from ray_ser.models.papers.starting_weights import start_as_keras

SEGMENT_FRAMES = 300
FEWEST_FRAMES = 10
"""The paper leaves out shorter audio. Here that holds only for the rest after a whole segment."""
L2 = 0.005


class Voters(nn.Module):
    """A CNN that learns from each segment of an utterance, and judges an utterance by their vote."""

    def __init__(self, stage: Stage, classes: int) -> None:
        super().__init__()
        self.cnn = CNNS[stage.cnn](classes)
        start_as_keras(self.cnn)
        self._classes = classes
        self._columns = slice(MEL_BANDS if stage.mel_only else None)

    def forward(self, frames: Tensor, mask: Tensor) -> Tensor:
        """Probabilities. A segment votes with its own, and counts by its length."""
        logits, owners, lengths = self._segments(frames, mask)
        votes = frames.new_zeros(len(frames), self._classes)
        return F.normalize(votes.index_add(0, owners, logits.softmax(1) * lengths[:, None]), p=1)

    def losses(self, frames: Tensor, mask: Tensor, classes: Tensor) -> Tensor:
        if self.training:
            frames, mask = as_other_voices(frames, mask)
        logits, owners, _ = self._segments(frames, mask)
        losses = F.cross_entropy(logits, classes[owners], reduction="none")
        kernels = (layer.weight for layer in self.cnn.dense if isinstance(layer, nn.Linear))
        penalty = L2 * sum(kernel.square().sum() for kernel in kernels)
        return frames.new_zeros(len(frames)).index_add(0, owners, losses) + penalty

    def no_losses(self) -> Tensor:
        return torch.stack([block.no_maps() for block in self.modules() if isinstance(block, Block)]).sum()

    def _segments(self, frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each segment's logits, row and length."""
        places = [
            (row, start, min(length, start + SEGMENT_FRAMES))
            for row, length in enumerate(mask.sum(1).clamp_min(1).tolist())
            for start in range(0, max(1, length - FEWEST_FRAMES + 1), SEGMENT_FRAMES)
        ]
        owners, starts, stops = torch.tensor(places, device=frames.device).T
        logits = self.cnn([frames[row, start:stop, self._columns] for row, start, stop in places])
        return logits, owners, stops - starts


def _logits(probabilities: Tensor) -> Tensor:
    return probabilities.clamp_min(1e-12).log()


class Stages(Network):
    @contextmanager
    def conditioned(self, sample: Iterable[Batch]) -> Iterator[None]:
        """The mel bands get one scale between them, as a picture would: a kernel slides across them."""
        mean, deviation = self.standardise.mean[:MEL_BANDS], self.standardise.deviation[:MEL_BANDS]
        deviation.fill_((deviation.square().mean() + mean.var()).sqrt())
        mean.fill_(mean.mean())
        yield

    def no_losses(self) -> Tensor:
        return torch.stack([one.no_losses() for one in self.children() if isinstance(one, Voters)]).sum()

    def share_statistics(self, total: Total | None) -> None:
        for layer in self.modules():
            if isinstance(layer, SharedNorm):
                layer.total = total


class OneStage(Stages):
    def __init__(self, card: ModelCard, stage: Stage) -> None:
        super().__init__(card)
        self.stage = Voters(stage, len(card.trained_labels))

    def hear(self, batch: Batch) -> Hearing:
        return Hearing(self.stage(self.standardise(batch.acoustic), batch.frame_mask))

    def read(self, voices: Tensor, batch: Batch, kinds: Tensor) -> Outputs:
        return Outputs(_logits(voices))

    def losses(self, batch: Batch, targets: Targets) -> Tensor:
        frames = self.standardise(batch.acoustic)
        return self.stage.losses(frames, batch.frame_mask, targets.labels) * targets.weights


class TwoStages(Stages):
    """Stage one's classes are speech and then SOUNDS. Stage two names the emotion of what it calls speech."""

    meanings: Tensor
    """[sounds, labels]: 1 where a sound stands for an emotion."""

    def __init__(self, card: ModelCard, first: Stage, second: Stage) -> None:
        super().__init__(card)
        labels = card.trained_labels
        meanings = [[float(label == emotion) for label in labels] for emotion in SOUNDS if emotion in labels]
        self.register_buffer("meanings", torch.tensor(meanings), persistent=False)
        self.first = Voters(first, 1 + len(meanings))
        self.second = Voters(second, len(labels))

    def hear(self, batch: Batch) -> Hearing:
        """Both routes' shares of each emotion, since a transcript may yet overrule stage one."""
        frames, mask = self.standardise(batch.acoustic), batch.frame_mask
        classes = self.first(frames, mask)
        speech, sounds = classes[:, 0], classes[:, 1:]
        # The paper has no class for music or noise.
        kind_logits = F.pad(_logits(torch.stack([speech, sounds.amax(1)], 1)), (0, 1), value=-1e4)
        routes = [speech[:, None] * self.second(frames, mask), sounds @ self.meanings]
        return Hearing(torch.cat(routes, 1), kind_logits)

    def read(self, voices: Tensor, batch: Batch, kinds: Tensor) -> Outputs:
        as_speech, as_sound = voices.chunk(2, 1)
        shares = torch.where((kinds == SPEECH)[:, None], as_speech, as_sound)
        # Stage one's doubt is spread over all emotions: it lowers the confidence and leaves the choice alone.
        doubt = (1 - shares.sum(1, keepdim=True)).clamp_min(0)
        return Outputs(_logits(shares + doubt / shares.shape[1]))

    def losses(self, batch: Batch, targets: Targets) -> Tensor:
        frames, mask = self.standardise(batch.acoustic), batch.frame_mask
        is_sound, sound = self.meanings[:, targets.labels].max(0)
        # A vocal sound without a class of its own, such as rage, can reach its emotion only as speech.
        spoken = (targets.kinds != VOCAL) | (is_sound == 0)
        losses = self.first.losses(frames, mask, torch.where(spoken, 0, 1 + sound))
        if spoken.any():
            second = self.second.losses(frames[spoken], mask[spoken], targets.labels[spoken])
            losses = losses.index_put((spoken,), second, accumulate=True)
        else:
            losses = losses + self.second.no_losses()
        return losses * targets.weights


def cnn_network(card: ModelCard, stages: tuple[Stage, ...]) -> Network:
    """Where the data had no vocal sounds, a first stage has nothing to tell apart and is left out."""
    if len(stages) == 2 and "vocal" in card.kinds and SOUNDS.keys() & card.trained_labels:
        return TwoStages(card, *stages)
    return OneStage(card, stages[-1])
