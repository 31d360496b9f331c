"""Whisper, packed and batched, with guards against skipped, invented and looping text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_ser.asr.alignment import align
from ray_ser.asr.greedy import Hypothesis, decode
from ray_ser.asr.packing import Window, pack
from ray_ser.asr.transcriber import Utterance
from ray_ser.asr.vocabulary import Vocabulary
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.whisper_checkpoint import load_whisper
from ray_ser.pretrained.whisper_decoder import WhisperDecoder
from ray_ser.pretrained.whisper_encoder import FRAME_S, WINDOW_FRAMES, WhisperEncoder
from ray_ser.records import Word

BATCH_WINDOWS = 16
MOST_TOKENS, SPARE_TOKENS, TOKENS_PER_S = 224, 16, 12

# Whisper needs to see that silence fills the rest of its window, but not every frame of that silence.
# One frame stands for each stride of them, and draws as much attention as they would together. The
# frames after the speech and at the window's end stay whole: without them, short texts are said twice.
PADDING_STRIDE, FRAMES_AFTER_SPEECH, FRAMES_AT_END = 32, 60, 12

SILENT_PEAK = 1e-4
NO_SPEECH, DOUBTFUL_LOG_PROBABILITY = 0.6, -1.0
SKIPPED_S = 0.9
"""An utterance this long that got no word was probably skipped, and is tried again."""

Words = tuple[Word, ...]


class WhisperTranscriber:
    def __init__(
        self,
        name: str = "base",
        language: str = "en",
        arithmetic: Arithmetic | None = None,
        padding_stride: int = PADDING_STRIDE,
    ) -> None:
        arithmetic = arithmetic or Arithmetic.fastest()
        source = load_whisper(name)
        layers, heads = source.config.decoder_layers, source.config.decoder_attention_heads
        upper_half = list(product(range(layers // 2, layers), range(heads)))
        alignment_heads = getattr(source.generation_config, "alignment_heads", None) or upper_half
        self._vocabulary = Vocabulary(name, source, language, arithmetic.device)
        self._encoder = WhisperEncoder(source.model.encoder, arithmetic)
        self._decoder = WhisperDecoder(source.model.decoder, alignment_heads, arithmetic)
        self._padding_stride = padding_stride

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[Words]:
        windows = pack(utterances)
        while batch := list(islice(windows, BATCH_WINDOWS)):
            results = self._read(batch)
            # Whisper sometimes stops early, or jumps over a sentence. What it missed gets a new window.
            skipped = [
                (row, place, replace(utterance, voice=row))
                for row, window in enumerate(batch)
                for place, utterance in enumerate(window.utterances)
                if any(results[row]) and not results[row][place] and utterance.duration_s >= SKIPPED_S
            ]
            if skipped:
                retried = self._read(list(pack(utterance for *_, utterance in skipped)))
                for (row, place, _), words in zip(skipped, (w for ws in retried for w in ws), strict=True):
                    results[row][place] = words
            for window_words in results:
                yield from window_words

    @torch.inference_mode()
    def _read(self, windows: Sequence[Window]) -> list[list[Words]]:
        budgets = [min(MOST_TOKENS, SPARE_TOKENS + int(w.frames * FRAME_S * TOKENS_PER_S)) for w in windows]
        hypotheses = decode(self._decoder, self._vocabulary, list(map(self._encode, windows)), budgets)
        for hypothesis, window in zip(hypotheses, windows, strict=True):
            if _invented(hypothesis, window):
                hypothesis.keep(0)
        return [
            list(map(tuple, align(h, w, self._vocabulary))) for h, w in zip(hypotheses, windows, strict=True)
        ]

    def _encode(self, window: Window) -> Tensor:
        whole = min(WINDOW_FRAMES, window.frames + FRAMES_AFTER_SPEECH)
        end = max(whole, WINDOW_FRAMES - FRAMES_AT_END)
        edges = torch.tensor([*range(whole, end, self._padding_stride), *range(end, WINDOW_FRAMES + 1)])
        frames = self._encoder.embed(window.waveform(whole))
        positions = self._encoder.positions
        silence = frames[-3]  # The last two frames feel the convolutions' own padding.
        padding = silence + positions[(edges[:-1] + edges[1:]) // 2]
        bias = F.pad(edges.diff().log(), (whole, 0)).to(frames)
        return self._encoder.encode(torch.cat([frames + positions[:whole], padding]), bias)


def _invented(hypothesis: Hypothesis, window: Window) -> bool:
    if all(np.abs(utterance.waveform).max(initial=0) < SILENT_PEAK for utterance in window.utterances):
        return True
    doubtful = np.log(hypothesis.probabilities or [1]).mean() < DOUBTFUL_LOG_PROBABILITY
    return hypothesis.no_speech > NO_SPEECH and bool(doubtful)
