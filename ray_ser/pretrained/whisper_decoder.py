"""Whisper's text decoder, one token at a time for a batch of windows."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from ray_ser.pretrained import decoding
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import Checkpoint
from ray_ser.pretrained.kernels import compiled_decoding
from ray_ser.pretrained.whisper_blocks import Block, projections

Memory = tuple[decoding.TextMemory, decoding.AudioMemory]


class DecoderBlock(Block):
    def __init__(self, source: Checkpoint, heads: int, encoder_norm: Tensor, arithmetic: Arithmetic) -> None:
        super().__init__(source, heads, arithmetic)
        attention = source / "encoder_attn"
        self.audio_kv = projections(attention, "kv", heads, arithmetic, encoder_norm)
        self._audio_q = projections(attention, "q", heads, arithmetic, source.norm("encoder_attn_layer_norm"))
        self._audio_merge = arithmetic.linear(*attention.affine("out_proj"))

    def step(self, states: Tensor, position: int, rows: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        text, audio = memory
        states = self.merge(text.attend(position, rows, self.qkv(states)), states)
        heard, weights = audio.attend(rows, self._audio_q(states))
        states = self._audio_merge(heard, states)
        return self.feed_forward(states), weights


class WhisperDecoder:
    def __init__(
        self, whisper: Checkpoint, alignment_heads: Sequence[Sequence[int]], arithmetic: Arithmetic
    ) -> None:
        source, self._arithmetic = whisper / "decoder", arithmetic
        heads, encoder_norm = whisper.config["decoder_attention_heads"], whisper.norm("encoder.layer_norm")
        # The checkpoints were trained in float16, so this copy loses nothing.
        self._tokens = source["embed_tokens.weight"].to(arithmetic.device, torch.float16)
        self._positions = arithmetic.place(source["embed_positions.weight"].clone())
        self._blocks = [
            DecoderBlock(source / f"layers.{number}", heads, encoder_norm, arithmetic)
            for number in range(whisper.config["decoder_layers"])
        ]
        self._watched = [
            [head for layer, head in alignment_heads if layer == own] for own in range(len(self._blocks))
        ]
        self.logits = arithmetic.linear(source["embed_tokens.weight"], norm=source.norm("layer_norm"))
        self._head_shape = heads, self._tokens.shape[1] // heads
        is_compiled = arithmetic.int8 and self._head_shape[1] == compiled_decoding.COLUMNS
        self._path: Any = compiled_decoding if is_compiled else decoding

    def listen(self, encoded: Iterable[Tensor], biases: Sequence[Tensor]) -> list[Memory]:
        """Each layer's memory of windows, from their frames' biases and states. States come end to end."""
        shape, arithmetic, lengths = self._head_shape, self._arithmetic, list(map(len, biases))
        memories = [
            (
                self._path.TextMemory(len(self._positions), len(lengths), *shape, arithmetic),
                self._path.AudioMemory(biases, *shape, watched, arithmetic),
            )
            for watched in self._watched
        ]
        first = 0
        for frames in encoded:
            for block, (_, audio) in zip(self._blocks, memories, strict=True):
                row, kv = first, block.audio_kv(frames).view(len(frames), 2, *shape)
                while len(kv):
                    audio.fill(row, kv[: lengths[row]])
                    row, kv = row + 1, kv[lengths[row] :]
            first = row
        return memories

    def step(
        self, tokens: Tensor, position: int, rows: Tensor, memories: Sequence[Memory]
    ) -> tuple[Tensor, Tensor]:
        """The next states, and where the alignment heads look, [rows, alignment heads, frames]."""
        states = self._positions[position] + self._tokens[tokens]
        weights = []
        for block, memory in zip(self._blocks, memories, strict=True):
            states, layer_weights = block.step(states, position, rows, memory)
            weights.append(layer_weights)
        return states, torch.cat(weights, 1)

    def most_likely(self, states: Tensor, bans: Tensor) -> tuple[Tensor, Tensor]:
        return self._path.most_likely(self.logits(states), bans)
