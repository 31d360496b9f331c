"""Greedy decoding that keeps each token's probability and attention, so that no second pass is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from ray_ser.asr.vocabulary import Vocabulary
from ray_ser.pretrained.whisper_decoder import WhisperDecoder

LOOP_TOKENS = 24
LOOP_REPEATS = 4


@dataclass
class Hypothesis:
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    attention: list[np.ndarray] = field(default_factory=list)
    """For each token, the alignment heads' weights over the frames."""
    no_speech: float = 0.0

    def keep(self, count: int) -> None:
        del self.tokens[count:], self.probabilities[count:], self.attention[count:]


def loop_start(tokens: Sequence[int]) -> int | None:
    """Where the first repeat begins, if the text ends in more of them than a person would say."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        span = max(LOOP_TOKENS, LOOP_REPEATS * period)
        if span <= len(tokens) and tokens[-1] == tokens[-1 - period]:
            tail = tokens[-span:]
            if tail[period:] == tail[:-period]:
                return len(tokens) - span + period
    return None


def decode(
    decoder: WhisperDecoder, vocabulary: Vocabulary, encoded: Sequence[Tensor], budgets: Sequence[int]
) -> list[Hypothesis]:
    """One hypothesis per encoded window, of at most its budget of tokens. A finished row leaves the batch."""
    hypotheses = [Hypothesis() for _ in budgets]
    prompt = vocabulary.prompt
    memories = decoder.listen(encoded, len(prompt) + max(budgets))
    rows = torch.arange(len(budgets), device=vocabulary.bans.device)
    for position, token in enumerate(prompt):
        states, attention = decoder.step(torch.full_like(rows, token), position, rows, memories)
        if position == 0:
            silences = decoder.logits(states).softmax(-1)[:, vocabulary.no_speech].tolist()
            for hypothesis, silence in zip(hypotheses, silences, strict=True):
                hypothesis.no_speech = silence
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
            if (repeat := loop_start(hypothesis.tokens)) is not None:
                hypothesis.keep(repeat)
            elif len(hypothesis.tokens) < budgets[row]:
                going.append((row, token))
        if not going:
            return hypotheses
        rows, tokens = torch.tensor(going, device=rows.device).T.contiguous()
        position, bans = position + 1, vocabulary.bans
        states, attention = decoder.step(tokens, position, rows, memories)
