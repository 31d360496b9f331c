"""Recordings whose speakers are known, made from the evaluation corpora. No shipped model trains on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calls import reference_turns
from benchmarks.in_memory import decode_bytes
from examples.synthesise_call import load_voice, say
from ray_ser.audio.augment import augment, coloured_noise
from ray_ser.audio.level import decibels, rms
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE, Waveform

Turn = tuple[float, float, str]
"""Its start, its end and who speaks."""
Dialogue = list[tuple[str, str]]
"""Each turn's role and text."""
CHAT_WORDS = 130


@dataclass(frozen=True)
class Known:
    samples: np.ndarray
    turns: list[Turn]


def channels(data: bytes) -> np.ndarray:
    audio = decode_bytes(data)
    return np.stack([audio.read(channel, 0, audio.samples) for channel in audio.info.distinct_channels])


def bank_calls(corpora: Path) -> Iterator[Known]:
    sides = reference_turns(corpora)
    for path in sorted((corpora / "calls").glob("*.wav")):
        turns = [
            (turn["start_s"], turn["end_s"], turn["role"])
            for turn in sides[path.name, 0] + sides[path.name, 1]
            if any(word[0] not in "[<" for word in turn["text"].split())
        ]
        yield Known(channels(path.read_bytes()), turns)


def mixed(call: Known) -> Known:
    return Known(call.samples.mean(0), call.turns)


def sides(call: Known) -> Iterator[Known]:
    for samples, role in zip(call.samples, ("customer", "agent"), strict=True):
        yield Known(samples, [turn for turn in call.turns if turn[2] == role])


def degraded(call: Known, rng: np.random.Generator) -> Known:
    """Mixed, and then through one random room, microphone, noise and codec."""
    return Known(augment(call.samples.mean(0), rng), call.turns)


def conversation(corpora: Path) -> Known:
    rows = [line.split() for line in (corpora / "conversation" / "sample.stm").read_text().splitlines()]
    samples = channels((corpora / "conversation" / "sample.wav").read_bytes())[0]
    return Known(samples, [(float(row[3]), float(row[4]), row[2]) for row in rows])


def joined(turns: Sequence[tuple[str, Waveform]], rng: np.random.Generator) -> Known:
    """On one telephone line. About half of the turns follow too closely for a pause to part them."""
    parts, times, start_s = [], [], 0.0
    for who, waveform in turns:
        parts.append(np.pad(waveform, (0, int(rng.uniform(0, 0.9) * SAMPLE_RATE))))
        times.append((start_s, start_s + len(waveform) / SAMPLE_RATE, who))
        start_s += len(parts[-1]) / SAMPLE_RATE
    samples = np.concatenate(parts)
    noise = coloured_noise(len(samples), rng) * decibels(-60)
    return Known(telephone((samples * decibels(-26) / rms(samples) + noise).clip(-1, 1)), times)


def acted(corpora: Path, cast: int, count: int, levelled: bool) -> Iterator[Known]:
    """RAVDESS actors of one sex. The first turns angry halfway, and a third takes over from the second.

    Unless each turn is `levelled`, as by a handset's gain control, calm turns lie close to the line's noise.
    """
    rng = np.random.default_rng(0)
    clips = pd.read_parquet(corpora / "ravdess")
    actors = sorted(set(clips.speaker))
    casts = [group for group in combinations(actors, cast) if len({int(one[-2:]) % 2 for one in group}) == 1]

    def lines(actor: str, labels: list[str], count: int) -> list[tuple[str, Waveform]]:
        own = clips.audio[(clips.speaker == actor) & clips.label.isin(labels)].sample(count, random_state=rng)
        spoken = [_trimmed(channels(clip["bytes"])[0]) for clip in own]
        return [(actor, waveform / rms(waveform) if levelled else waveform) for waveform in spoken]

    calm = ["neutral", "calm"]
    for number in np.resize(rng.permutation(len(casts)), count):
        first, *others = rng.permutation(casts[number])
        own = lines(first, calm, 4) + lines(first, ["angry"], 4)
        replies = [line for other in others for line in lines(other, calm, 8 // len(others))]
        yield joined(
            [turn for pair in zip(replies, own, strict=True) for turn in pair] if others else own, rng
        )


def _trimmed(waveform: Waveform) -> Waveform:
    loud = np.flatnonzero(np.abs(waveform) > 0.03 * np.abs(waveform).max())
    return waveform[loud[0] : loud[-1]]


def dictations(corpora: Path) -> Iterator[Known]:
    """Each reader's clips, as one voicemail."""
    for reader, own in pd.read_parquet(corpora / "dictation").groupby("speaker"):
        clips = [channels(clip["bytes"])[0] for clip in own.audio]
        yield joined([(str(reader), clip) for clip in clips], np.random.default_rng(0))


def chats(corpora: Path, column: str = "text") -> list[Dialogue]:
    rows = pd.read_parquet(corpora / "support_chats")
    return [list(zip(chat.role, chat[column], strict=True)) for _, chat in rows.groupby("chat")]


def written_dialogues() -> Iterator[tuple[str, Dialogue]]:
    """Each with its language."""
    for block in Path(__file__).with_name("speakers_dialogues.txt").read_text("utf-8").split("\n\n")[1:]:
        heading, *lines = block.splitlines()
        yield heading[:2], [("agent" if line[0] == "A" else "customer", line[3:]) for line in lines]


def spoken(dialogues: Sequence[Dialogue], rng: np.random.Generator) -> Iterator[Known]:
    """The opening of each, by Piper. The two voices take turns at being the customer."""
    john, linda = map(load_voice, ("john", "ljspeech"))
    for number, dialogue in enumerate(dialogues):
        voices = {"customer": john, "agent": linda} if number % 2 else {"customer": linda, "agent": john}
        words = np.cumsum([len(text.split()) for _, text in dialogue])
        opening = dialogue[: np.searchsorted(words, CHAT_WORDS) + 1]
        texts = [
            (role, " ".join(text for _, text in own)) for role, own in groupby(opening, lambda one: one[0])
        ]
        yield joined([(role, say(voices[role], text, SAMPLE_RATE)) for role, text in texts], rng)
