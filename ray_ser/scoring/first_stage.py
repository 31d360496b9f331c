"""Settles whether a cut is speech, a vocal sound or no voice, from its sound and from its transcript."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ray_ser.models.network import NOT_A_VOICE, SPEECH
from ray_ser.records import Word

# Odds that the first stage's own are multiplied by.
SPEECH_ODDS = 2.0
"""Calls hold far more speech than vocal sounds."""
BURST_ODDS = 5.0
"""Most sounds that Silero passes over are not voices."""
WORD_ODDS = 30.0
"""For each of the first few different words that the transcriber is sure of."""

SURE = 0.6
MOST_WORDS = 3
WORTH_TRANSCRIBING = 0.002
INTERJECTION_LETTERS = set("aehimouw")


def with_voice_detection(kind_logits: Tensor | None, heard_speech: Sequence[bool]) -> Tensor:
    """Scores for each kind. A recipe without a first stage has only Silero's word to go by."""
    bursts = ~torch.tensor(heard_speech)
    if kind_logits is None:
        return torch.eye(3)[torch.where(bursts, NOT_A_VOICE, SPEECH)].log()
    scores = kind_logits.cpu().clone()
    scores[~bursts, SPEECH] += math.log(SPEECH_ODDS)
    scores[bursts, NOT_A_VOICE] += math.log(BURST_ODDS)
    return scores


def may_be_speech(scores: Tensor) -> list[bool]:
    """Whisper invents words for music and noise, so it is never shown them."""
    likely = scores.softmax(1)
    return ((likely[:, SPEECH] >= WORTH_TRANSCRIBING) & (likely[:, NOT_A_VOICE] < 0.5)).tolist()


def settle(scores: Tensor, texts: Sequence[Sequence[Word]]) -> list[int]:
    scores = scores.clone()
    scores[:, SPEECH] += math.log(WORD_ODDS) * torch.tensor([_evidence(words) for words in texts])
    return scores.argmax(1).tolist()


def _evidence(words: Sequence[Word]) -> int:
    """Whisper spells laughs and cries too, as "ha ha", "oh" or "wow"; those do not count."""
    sure = {"".join(filter(str.isalnum, word.text.lower())) for word in words if word.confidence >= SURE}
    return min(MOST_WORDS, sum(not set(word) <= INTERJECTION_LETTERS for word in sure))
