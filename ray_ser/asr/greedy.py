"""Greedy decoding that keeps each token's probability and attention, so that no second pass is needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from ray_ser.asr.loops import loop_start
from ray_ser.asr.vocabulary import Vocabulary, tokens_per_s
from ray_ser.pretrained.whisper_decoder import Memory, WhisperDecoder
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
    """For each token, how the alignment heads share their weight among the frames of speech."""
    stopped: bool = False
    """Whether a loop or the budget ended it, so that the rest of the window went unread."""

    def keep(self, count: int) -> None:
        del self.tokens[count:], self.probabilities[count:], self.attention[count:]


def decode(
    decoder: WhisperDecoder,
    vocabulary: Vocabulary,
    memories: Sequence[Memory],
    frames: Sequence[int],
    stride: int,
    choose_languages: Callable[[np.ndarray], list[str]],
) -> list[Hypothesis]:
    """A hypothesis for each window, which has so many `frames` of speech, `stride` to a state in memory.

    The first step scores every language, and from that `choose_languages` names each window's. After it,
    only each row's token, probability and line of attention leave the device. Finished rows drop out.
    """
    rows = torch.arange(len(frames), device=vocabulary.bans.device)
    spoken = (torch.arange(0, max(frames), stride) < torch.tensor(frames)[:, None, None]).to(rows.device)
    states, _ = decoder.step(torch.full_like(rows, vocabulary.start), 0, rows, memories)
    opening = decoder.logits(states).float()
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
    for position, tokens in enumerate(prompts.T.contiguous(), 1):
        states, attention = decoder.step(tokens, position, rows, memories)

    bans, live = vocabulary.first_bans, list(range(len(frames)))
    while True:
        tokens, probabilities = decoder.most_likely(states, bans)
        attention = attention[..., : spoken.shape[-1]].float() * spoken[rows]
        # Every head gets the same say, however much of its weight rests on the padding.
        shares = attention.div_(attention.sum(2, keepdim=True) + 1e-6).mean(1).cpu().numpy()
        going = []
        for row, token, probability, own in zip(
            live, tokens.tolist(), probabilities.tolist(), shares, strict=True
        ):
            if token == vocabulary.end:
                continue
            hypothesis = hypotheses[row]
            hypothesis.tokens.append(token)
            hypothesis.probabilities.append(probability)
            hypothesis.attention.append(own.repeat(stride)[: frames[row]] / stride)
            if (repeat := loop_start(hypothesis.tokens, hypothesis.attention)) is not None:
                hypothesis.keep(repeat)
            elif len(hypothesis.tokens) < budgets[row]:
                going.append((row, token))
                continue
            hypothesis.stopped = True
        if not going:
            return hypotheses
        if len(going) < len(live):
            live = [row for row, _ in going]
            rows, tokens = torch.tensor(going, device=rows.device).T.contiguous()
        position, bans = position + 1, vocabulary.bans
        states, attention = decoder.step(tokens, position, rows, memories)
