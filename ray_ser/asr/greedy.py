"""Greedy decoding that keeps each token's probability and attention, so that no second pass is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ray_ser.asr.loops import loop_start
from ray_ser.asr.vocabulary import Vocabulary, tokens_per_s
from ray_ser.pretrained.whisper_decoder import WhisperDecoder
from ray_ser.pretrained.whisper_encoder import FRAME_S

POSITIONS = 448
"""All that Whisper has."""
MOST_TOKENS, SPARE_TOKENS = POSITIONS - 4, 16


@dataclass
class Hypothesis:
    language: str
    no_speech: float
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    attention: list[np.ndarray] = field(default_factory=list)
    """For each token, the alignment heads' weights over the frames."""
    stopped: bool = False
    """Whether a loop or the budget ended it, so that the rest of the window went unread."""

    def keep(self, count: int) -> None:
        del self.tokens[count:], self.probabilities[count:], self.attention[count:]


def decode(
    decoder: WhisperDecoder,
    vocabulary: Vocabulary,
    encoded: Sequence[Tensor],
    frames: Sequence[int],
    choose_languages: Callable[[np.ndarray], list[str]],
) -> list[Hypothesis]:
    """A hypothesis for each window, which has so many `frames` of speech. A finished row leaves the batch.

    The first step scores every language, and from that `choose_languages` names each window's.
    """
    memories = decoder.listen(encoded)
    rows = torch.arange(len(encoded), device=vocabulary.bans.device)
    opening = decoder.logits(decoder.step(torch.full_like(rows, vocabulary.start), 0, rows, memories)[0])
    languages = choose_languages(opening[:, list(vocabulary.languages.values())].cpu().numpy())
    silences = opening.softmax(-1)[:, vocabulary.no_speech].tolist()
    hypotheses = [
        Hypothesis(language, silence) for language, silence in zip(languages, silences, strict=True)
    ]
    budgets = [
        min(MOST_TOKENS, SPARE_TOKENS + int(count * FRAME_S * tokens_per_s(language)))
        for count, language in zip(frames, languages, strict=True)
    ]
    prompts = torch.tensor([vocabulary.prompt(language) for language in languages], device=rows.device)
    for text, _ in memories:
        text.reserve(1 + prompts.shape[1] + max(budgets))
    for position, tokens in enumerate(prompts.T.contiguous(), 1):
        states, attention = decoder.step(tokens, position, rows, memories)

    bans = vocabulary.first_bans
    while True:
        # NumPy's argmax is many times faster than torch's on a CPU.
        distribution = decoder.logits(states).add_(bans).softmax(-1).cpu().numpy()
        weights = attention.half().cpu().numpy()
        going = []
        for slot, (row, token) in enumerate(zip(rows.tolist(), distribution.argmax(1).tolist(), strict=True)):
            if token == vocabulary.end:
                continue
            hypothesis = hypotheses[row]
            hypothesis.tokens.append(token)
            hypothesis.probabilities.append(float(distribution[slot, token]))
            hypothesis.attention.append(weights[slot])
            if (repeat := loop_start(hypothesis.tokens, hypothesis.attention, frames[row])) is not None:
                hypothesis.keep(repeat)
            elif len(hypothesis.tokens) < budgets[row]:
                going.append((row, token))
                continue
            hypothesis.stopped = True
        if not going:
            return hypotheses
        rows, tokens = torch.tensor(going, device=rows.device).T.contiguous()
        position, bans = position + 1, vocabulary.bans
        states, attention = decoder.step(tokens, position, rows, memories)
