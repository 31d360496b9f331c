"""Whisper's text decoder, one token at a time for a batch of windows."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.attention_memory import AudioMemory, TextMemory
from ray_ser.pretrained.kernels.int8_attention import CompiledTextMemory, Int8AudioMemory
from ray_ser.pretrained.whisper_blocks import Block, Norm, projections

Heard = AudioMemory | Int8AudioMemory
Memories = list[tuple[TextMemory, Heard]]
"""A pair for each layer."""


class DecoderBlock(Block):
    def __init__(self, source: Any, arithmetic: Arithmetic) -> None:
        super().__init__(source, arithmetic)
        attention = source.encoder_attn
        self.audio_kv = projections(attention, "kv", arithmetic)
        self._audio_norm = Norm(source.encoder_attn_layer_norm, arithmetic)
        self._audio_q = projections(attention, "q", arithmetic)
        self._audio_merge = arithmetic.linear(attention.out_proj.weight, attention.out_proj.bias)

    def step(self, states: Tensor, rows: Tensor, text: TextMemory, audio: Heard) -> tuple[Tensor, Tensor]:
        queries, keys, values = self.qkv(states)
        states = self.merge(text.attend(rows, queries, keys, values).flatten(1)).add_(states)
        heard, weights = audio.attend(rows, self._audio_q(self._audio_norm(states)).view(queries.shape))
        states = self._audio_merge(heard.flatten(1)).add_(states)
        return self.narrow(self.neurons(states)).add_(states), weights


class WhisperDecoder:
    def __init__(self, source: Any, alignment_heads: Sequence[Sequence[int]], arithmetic: Arithmetic) -> None:
        self._arithmetic = arithmetic
        self._alignment_heads = [(layer, head) for layer, head in alignment_heads]
        # The checkpoints were trained in float16, so this copy loses nothing.
        self._tokens = source.embed_tokens.weight.to(arithmetic.device, torch.float16)
        self._positions = arithmetic.place(source.embed_positions.weight.clone())
        self._blocks = [DecoderBlock(layer, arithmetic) for layer in source.layers]
        self._norm = Norm(source.layer_norm, arithmetic)
        self._vocabulary = arithmetic.linear(source.embed_tokens.weight)

    def listen(self, encoded: Sequence[Tensor]) -> Memories:
        """Memories for the encoded windows, with room for one token until more is reserved."""
        heads = self._blocks[0].heads
        shape = len(encoded), heads, self._tokens.shape[1] // heads
        arithmetic, longest = self._arithmetic, (*shape, max(map(len, encoded)))
        memories: Memories = [
            (
                (CompiledTextMemory if arithmetic.int8 else TextMemory)((*shape, 1), arithmetic),
                Int8AudioMemory(longest) if arithmetic.int8 else AudioMemory(longest, arithmetic),
            )
            for _ in self._blocks
        ]
        for row, frames in enumerate(encoded):
            for block, (_, audio) in zip(self._blocks, memories, strict=True):
                audio.fill(row, *block.audio_kv(frames).view(len(frames), 2, heads, -1).unbind(1))
        return memories

    def step(self, tokens: Tensor, position: int, rows: Tensor, memories: Memories) -> tuple[Tensor, Tensor]:
        """The next states, and where the alignment heads look, [rows, alignment heads, frames]."""
        states = self._positions[position] + self._tokens[tokens]
        weights = []
        for block, (text, audio) in zip(self._blocks, memories, strict=True):
            states, layer_weights = block.step(states, rows, text, audio)
            weights.append(layer_weights)
        return states, torch.stack([weights[layer][:, head] for layer, head in self._alignment_heads], 1)

    def logits(self, states: Tensor) -> Tensor:
        return self._vocabulary(self._norm(states)).float()
