"""The bank calls of the public corpora, their reference transcripts, and word error against them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import soundfile
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from ray_ser.pretrained.hub import fetch

CORPORA = Path(__file__).parents[2] / "shared" / "data"
EXAMPLE = Path(__file__).parents[1] / "examples" / "call.wav"
RATE = 8000
Side = tuple[str, int]
"""A file's name and a channel."""


def reference_turns(corpora: Path) -> dict[Side, list[dict]]:
    turns = defaultdict(list)
    for line in (corpora / "call_turns.jsonl").read_text().splitlines():
        turn = json.loads(line)
        turns[turn["file"], turn["channel"]].append(turn)
    return {side: sorted(own, key=lambda turn: turn["start_s"]) for side, own in turns.items()}


def reference_texts(corpora: Path, mixed: bool = False) -> dict[Side, str]:
    """With `mixed`, channel 0 has both sides' turns in the order in which they start."""
    turns = defaultdict(list)
    for (name, channel), own in reference_turns(corpora).items():
        turns[name, 0 if mixed else channel] += own
    return {
        side: " ".join(turn["text"] for turn in sorted(own, key=lambda turn: turn["start_s"]))
        for side, own in turns.items()
    }


def word_error(references: Mapping[Side, str], texts: Mapping[Side, str]) -> float:
    """In percent, pooled over sides, after Whisper's normaliser, which drops marks such as [noise]."""
    normalise = EnglishTextNormalizer(
        json.loads((fetch("openai/whisper-base") / "normalizer.json").read_text())
    )
    pairs = [
        (normalise(text).split(), normalise(texts.get(side, "")).split()) for side, text in references.items()
    ]
    return 100 * sum(edits(*pair) for pair in pairs) / sum(len(reference) for reference, _ in pairs)


def edits(reference: Iterable[str], heard: list[str]) -> int:
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(reference, 1):
        diagonal, costs[0] = costs[0], row
        for column, other in enumerate(heard, 1):
            best = min(costs[column] + 1, costs[column - 1] + 1, diagonal + (word != other))
            diagonal, costs[column] = costs[column], best
    return costs[-1]


def join_calls(
    corpora: Path, folder: Path, minutes: float, seed: int = 0, mixed: bool = False
) -> dict[Side, str]:
    """Writes calls of 1 to 6 joined calls, shuffled and at varied gain, and returns their transcripts."""
    rng = np.random.default_rng(seed)
    sources, texts = sorted((corpora / "calls").glob("*.wav")), reference_texts(corpora, mixed)
    sides = (0,) if mixed else (0, 1)
    folder.mkdir(parents=True, exist_ok=True)
    references, total_s = {}, 0.0
    while total_s < 60 * minutes:
        chosen = [sources[index] for index in rng.permutation(len(sources))[: rng.integers(1, 7)]]
        samples = np.concatenate([soundfile.read(path)[0] * 10 ** rng.uniform(-0.4, 0.1) for path in chosen])
        name = f"call-{len(references) // len(sides):04}.wav"
        soundfile.write(folder / name, (samples.sum(1) if mixed else samples).clip(-1, 1), RATE, "ULAW")
        references |= {(name, side): " ".join(texts[path.name, side] for path in chosen) for side in sides}
        total_s += len(samples) / RATE
    return references


def write_moments(folder: Path) -> None:
    """Three seconds for each of two workers, so that scoring them is nearly all start-up."""
    folder.mkdir(exist_ok=True)
    for name in ("a.wav", "b.wav"):
        soundfile.write(folder / name, soundfile.read(EXAMPLE)[0][: 3 * RATE], RATE)
