"""What `pretrained/decoding.py` does, compiled. Decoding on a CPU waits on memory."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from ray_ser.pretrained.kernels.compiled import aligned_floats, kernel, loop
from ray_ser.pretrained.kernels.product import COLUMNS, multiply
from ray_ser.pretrained.kernels.rowwise import NEVER, Floats, exponentiate, from_bf16, highest, to_bf16

FIRST_STEPS = 64


class TextMemory:
    """In bf16. It grows as the longest text does."""

    def __init__(self, steps: int, rows: int, heads: int, width: int, _: object) -> None:
        self._held = np.empty((rows, min(steps, FIRST_STEPS), 2, heads, width), np.uint16)
        self._places = np.arange(rows)

    def attend(self, position: int, rows: Tensor, qkv: Tensor) -> Tensor:
        going = rows.numpy()
        if position == self._held.shape[1]:
            kept = self._held[self._places[going]]
            self._held = np.empty((len(kept), 2 * position, *kept.shape[2:]), np.uint16)
            self._held[:, :position], self._places[going] = kept, np.arange(len(going))
        return torch.from_numpy(_attend_to_text(position, self._places[going], qkv.numpy(), self._held))


class AudioMemory:
    """In int8, with a scale for each head and dimension. A head must be COLUMNS wide, as Whisper's are."""

    def __init__(self, biases: Sequence[Tensor], heads: int, width: int, watched: Sequence[int], _: object):
        self._lengths, self._watched = np.array(list(map(len, biases))), np.array(watched, np.int64)
        self._biases = F.pad(pad_sequence(list(biases), True, NEVER), (0, COLUMNS), value=NEVER).numpy()
        # A row is [heads, keys and values, blocks of time] of square panels, which is the order of reading.
        self._firsts = np.cumsum([0, *(2 * heads * -(-self._lengths // COLUMNS))])
        # Whatever lies past a row's end is some small number, and gets no weight.
        self._levels = np.empty((self._firsts[-1], COLUMNS, COLUMNS), np.int8)
        self._scales = np.empty((len(biases), 2, heads, width), np.float32)

    def fill(self, row: int, kv: Tensor) -> None:
        rows, peaks = kv.numpy().reshape(len(kv), -1), np.full(kv[0].numel(), 1e-12, np.float32)
        _raise_peaks(rows, peaks)
        self._scales[row].flat = peaks / 127
        levels = self._levels[self._firsts[row] : self._firsts[row + 1]]
        _store(rows, 127 / peaks, np.empty(len(peaks), np.int8), levels)

    def attend(self, rows: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        held = self._levels, self._firsts, self._scales, self._lengths, self._biases
        mixed, weights = _attend_to_audio(rows.numpy(), queries.numpy(), *held, self._watched)
        return torch.from_numpy(mixed), torch.from_numpy(weights)


def most_likely(logits: Tensor, bans: Tensor) -> tuple[Tensor, Tensor]:
    tokens, probabilities = zip(*(_most_likely(row, bans.numpy()) for row in logits.numpy()), strict=True)
    return torch.tensor(tokens), torch.tensor(probabilities)


@kernel
def _most_likely(logits: Floats, bans: Floats) -> tuple[int, float]:
    weights, token = logits + bans, np.int32(len(logits))
    top = highest(weights)
    for i in range(len(weights)):
        token = min(token, np.int32(i) if weights[i] == top else np.int32(len(weights)))
    return int(token), float(exponentiate(weights))


@kernel
def _attend_to_text(position: int, rows: np.ndarray, qkv: Floats, held: np.ndarray) -> Floats:
    heads, width = qkv.shape[2:]
    mixed, weights = np.zeros((len(rows), heads, width), np.float32), aligned_floats(heads, position + 1)
    for slot, row in enumerate(rows):
        _mix_text(qkv[slot], held[row], weights, mixed[slot])
    return mixed.reshape(len(rows), -1)


@loop
def _mix_text(qkv: Floats, held: np.ndarray, weights: Floats, mixed: Floats) -> None:
    (heads, width), steps = mixed.shape, weights.shape[1]
    for head in range(heads):
        for d in range(width):
            held[steps - 1, 0, head, d] = to_bf16(qkv[1, head, d])
            held[steps - 1, 1, head, d] = to_bf16(qkv[2, head, d])
    for step in range(steps):
        for head in range(heads):
            score = np.float32(0)
            for d in range(width):
                score += qkv[0, head, d] * from_bf16(held[step, 0, head, d])
            weights[head, step] = score
    for head in range(heads):
        share = exponentiate(weights[head])
        for step in range(steps):
            weights[head, step] *= share
    for step in range(steps):
        for head in range(heads):
            weight = weights[head, step]
            for d in range(width):
                mixed[head, d] += weight * from_bf16(held[step, 1, head, d])


@loop
def _raise_peaks(rows: Floats, peaks: Floats) -> None:
    for frame in range(len(rows)):
        for i in range(len(peaks)):
            peaks[i] = max(peaks[i], abs(rows[frame, i]))


@loop
def _store(rows: Floats, stretches: Floats, rounded: np.ndarray, levels: np.ndarray) -> None:
    heads = len(rounded) // (2 * COLUMNS)
    blocks = len(levels) // (2 * heads)
    for frame in range(len(rows)):
        for i in range(len(rounded)):
            rounded[i] = np.int32(np.rint(rows[frame, i] * stretches[i]))
        for head in range(heads):
            panel, place = 2 * head * blocks + frame // COLUMNS, frame % COLUMNS
            key, value = rounded[head * COLUMNS :], rounded[(heads + head) * COLUMNS :]
            column, line = levels[panel, :, place], levels[panel + blocks, place]
            for d in range(COLUMNS):
                column[d] = key[d]
            for d in range(len(line)):
                line[d] = value[d]


@kernel
def _attend_to_audio(
    rows: np.ndarray,
    queries: Floats,
    levels: np.ndarray,
    firsts: np.ndarray,
    scales: Floats,
    lengths: np.ndarray,
    biases: Floats,
    watched: np.ndarray,
) -> tuple[Floats, Floats]:
    mixed, looks = np.empty_like(queries), np.zeros((len(rows), len(watched), lengths.max()), np.float32)
    query, share, zeros = aligned_floats(1, COLUMNS), np.ones(2, np.float32), np.zeros(COLUMNS, np.float32)
    for slot, row in enumerate(rows):
        blocks = -(-lengths[row] // COLUMNS)
        weights, bias = aligned_floats(1, blocks * COLUMNS), biases[row]
        for head in range(scales.shape[2]):
            own, left = levels[firsts[row] + 2 * head * blocks :], head * COLUMNS
            _times(queries[slot, left:], scales[row, 0, head], query[0])
            multiply(query, share[1:], own[:blocks], bias, bias, weights, True)
            share[0] = exponentiate(weights[0])
            weights[0, lengths[row] :] = 0
            # The values' panels follow one another, and so make one long panel.
            multiply(weights, share, own[blocks : blocks + 1], zeros, zeros, query, True)
            _times(query[0], scales[row, 1, head], mixed[slot, left:])
            for place in range(len(watched)):
                if watched[place] == head:
                    for frame in range(lengths[row]):
                        looks[slot, place, frame] = weights[0, frame] * share[0]
    return mixed, looks


@loop
def _times(values: Floats, scales: Floats, target: Floats) -> None:
    for i in range(len(scales)):
        target[i] = values[i] * scales[i]
