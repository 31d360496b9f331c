"""Whisper, packed and batched, with guards against skipped, invented and looping text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import torch

from ray_ser.asr.alignment import align
from ray_ser.asr.greedy import Hypothesis, decode
from ray_ser.asr.language import choose_language
from ray_ser.asr.packing import Window, batches, pack
from ray_ser.asr.padding import Padding
from ray_ser.asr.transcriber import Utterance
from ray_ser.asr.vocabulary import Vocabulary
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import load_whisper
from ray_ser.pretrained.whisper_decoder import WhisperDecoder
from ray_ser.pretrained.whisper_encoder import FRAME_S, WhisperEncoder
from ray_ser.records import SAMPLE_RATE, Word

SILENT_PEAK = 1e-4
NO_SPEECH, DOUBTFUL_LOG_PROBABILITY = 0.6, -1.0
SKIPPED_S = 0.9
"""An utterance this long that got no word was probably skipped, and is tried again."""
RETRIES = 2

Words = tuple[Word, ...]


class WhisperTranscriber:
    def __init__(
        self,
        name: str = "base",
        language: str = "en",
        arithmetic: Arithmetic | None = None,
        exact: bool = False,
    ) -> None:
        arithmetic = arithmetic or Arithmetic.fastest()
        source = load_whisper(name)
        layers, heads = source.config["decoder_layers"], source.config["decoder_attention_heads"]
        upper_half = list(product(range(layers // 2, layers), range(heads)))
        alignment_heads = source.generation.get("alignment_heads") or upper_half
        self._vocabulary = Vocabulary(name, source, language, arithmetic.device)
        self._padding = Padding(WhisperEncoder(source, arithmetic), exact)
        self._decoder = WhisperDecoder(source, alignment_heads, arithmetic)
        self._usual = language
        self._batch_windows = arithmetic.windows_at_once

    def knows(self, language: str) -> bool:
        return language in self._vocabulary.languages

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[Words]:
        for batch in batches(pack(utterances), self._batch_windows):
            yield from self._read_thoroughly(batch, RETRIES)

    def _read_thoroughly(self, windows: Sequence[Window], retries: int) -> list[Words]:
        """Each utterance's words. What Whisper missed, by looping or skipping, is read anew."""
        texts: list[Words] = []
        again: list[tuple[int, Utterance]] = []
        for window, (words, stopped) in zip(windows, self._read(windows), strict=True):
            for place, utterance, kept in _unread(window, tuple(words), stopped) if retries else ():
                words[place] = kept
                # Alone, since whatever was missed once tends to be missed again among its like.
                again.append((len(texts) + place, replace(utterance, voice=len(again), sample=False)))
            texts += words
        retried = (
            words
            for batch in batches(pack(utterance for _, utterance in again), self._batch_windows)
            for words in self._read_thoroughly(batch, retries - 1)
        )
        for (place, _), more in zip(again, retried, strict=True):
            texts[place] += more
        return texts

    @torch.inference_mode()
    def _read(self, windows: Sequence[Window]) -> Iterator[tuple[list[Words], bool]]:
        layouts, frames = list(map(self._padding.lay_out, windows)), [window.frames for window in windows]
        memories = self._decoder.listen(
            self._padding.encode(windows, layouts), [own.last_bias for own in layouts]
        )
        hypotheses = decode(
            self._decoder,
            self._vocabulary,
            memories,
            frames,
            self._padding.stride,
            partial(self._languages, windows),
        )
        del memories
        for hypothesis, window in zip(hypotheses, windows, strict=True):
            if _invented(hypothesis, window):
                hypothesis.keep(0)
            yield list(map(tuple, align(hypothesis, window, self._vocabulary))), hypothesis.stopped

    def _languages(self, windows: Sequence[Window], scores: np.ndarray) -> list[str]:
        for call in (window.language for window in windows):
            if call and call.code is None:
                sample = [
                    row for row, window in enumerate(windows) if window.sample and window.language is call
                ]
                seconds = [windows[row].frames * FRAME_S for row in sample]
                call.code = choose_language(
                    scores[sample], seconds, list(self._vocabulary.languages), self._usual
                )
        return [(window.language and window.language.code) or self._usual for window in windows]


def _unread(window: Window, words: Sequence[Words], stopped: bool) -> Iterator[tuple[int, Utterance, Words]]:
    """Each utterance that needs another reading: its place, the audio to read, and the words to keep."""
    utterances = window.utterances
    if len(utterances) > 1:
        texts = [[word.text.lower().strip(".,?!") for word in own] for own in words]
        # Whisper loses count of a sentence that is said again, and words then land in the wrong turn.
        repeated = any(text and texts.count(text) > 1 for text in texts) and not all(words)
        for place, utterance in enumerate(utterances):
            skipped = not words[place] and utterance.duration_s >= SKIPPED_S
            if any(words) and (stopped or repeated or skipped):
                yield place, utterance, ()
    elif stopped and words[0]:
        [whole], read_s = utterances, words[0][-1].end_s
        rest = whole.waveform[round((read_s - whole.start_s) * SAMPLE_RATE) :]
        if len(rest) >= SKIPPED_S * SAMPLE_RATE:
            yield 0, replace(whole, start_s=read_s, waveform=rest), words[0]


def _invented(hypothesis: Hypothesis, window: Window) -> bool:
    if all(np.abs(utterance.waveform).max(initial=0) < SILENT_PEAK for utterance in window.utterances):
        return True
    doubtful = np.log(hypothesis.probabilities or [1]).mean() < DOUBTFUL_LOG_PROBABILITY
    return hypothesis.no_speech > NO_SPEECH and bool(doubtful)
