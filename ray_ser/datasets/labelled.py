"""Labelled DATA, cut into shards that workers read on their own."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ray_ser.audio.decode import Decoder
from ray_ser.datasets.clips import Clip
from ray_ser.datasets.label_sources import find_clips
from ray_ser.errors import RecordingError, UsageError
from ray_ser.inputs.decoding import decode_recordings
from ray_ser.inputs.recording import Recording, digest
from ray_ser.records import SAMPLE_RATE, Audio, Example, Waveform

AUDIO_ROWS = 200
TEXT_ROWS = 5_000
CUT_SLACK_S = 0.25


@dataclass(frozen=True)
class ExampleShard:
    key: str
    """Changes when a row, or the audio behind one, does."""
    corpus: str
    """The DATA argument that the rows came from."""
    clips: tuple[Clip, ...] = field(repr=False, compare=False)

    @property
    def rows(self) -> int:
        return len(self.clips)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(clip.label for clip in self.clips)


def list_example_shards(data: Sequence[str]) -> list[ExampleShard]:
    """Check every row, without reading audio. A shard's rows either all have audio or all lack it."""
    shards = []
    labels_by_name: dict[str, set[str]] = defaultdict(set)
    for corpus in data:
        found = False
        for clips in find_clips(corpus):
            found = found or bool(clips)
            fresh = list(_once_each(clips, labels_by_name))
            parts = (
                *_cut([clip for clip in fresh if clip.recording], AUDIO_ROWS),
                *_cut([clip for clip in fresh if not clip.recording], TEXT_ROWS),
            )
            shards += [ExampleShard(_key(part), corpus, part) for part in parts]
        if not found:
            raise UsageError(f"{corpus} has no labelled rows")
    return shards


def _once_each(clips: Sequence[Clip], labels_by_name: dict[str, set[str]]) -> Iterator[Clip]:
    """A clip that is named twice counts once, unless the second mention gives it another label."""
    for clip in clips:
        labels = labels_by_name[clip.name]
        if clip.label not in labels:
            yield replace(clip, name=f"{clip.name} as {clip.label}") if labels else clip
            labels.add(clip.label)


def _cut(clips: Sequence[Clip], most: int) -> Iterator[tuple[Clip, ...]]:
    count = math.ceil(len(clips) / most)
    return (
        tuple(clips[len(clips) * part // count : len(clips) * (part + 1) // count]) for part in range(count)
    )


def _key(clips: Sequence[Clip]) -> str:
    return digest(
        *((replace(clip, recording=None), clip.recording and clip.recording.version) for clip in clips)
    )


def read_examples(shard: ExampleShard) -> Iterator[Example]:
    """Decode each of a shard's recordings once. A clip that cannot be read raises UsageError."""
    by_recording: dict[Recording, list[Clip]] = defaultdict(list)
    for clip in shard.clips:
        if clip.recording:
            by_recording[clip.recording].append(clip)
        else:
            yield _example(clip, None)
    with Decoder() as decoder:
        for recording, audio in decode_recordings(list(by_recording), decoder):
            if isinstance(audio, RecordingError):
                raise UsageError(f"cannot read {recording.source}: {audio}") from audio
            with audio:
                for clip in by_recording[recording]:
                    yield _example(clip, _waveform(clip, audio))


def _waveform(clip: Clip, audio: Audio) -> Waveform:
    start = round((clip.start_s or 0) * SAMPLE_RATE)
    stop = audio.samples if clip.end_s is None else min(round(clip.end_s * SAMPLE_RATE), audio.samples)
    if _is_cut_already(clip, audio.info.duration_s):
        start, stop = 0, audio.samples
    if start >= stop:
        raise UsageError(f"{clip.name} has no samples: the recording lasts {audio.info.duration_s:.2f} s")
    if clip.channel is None:
        return np.mean([audio.read(channel, start, stop) for channel in audio.info.distinct_channels], axis=0)
    if clip.channel >= audio.info.channels:
        raise UsageError(f"{clip.name}: the recording has {audio.info.channels} channel(s), counted from 0")
    return audio.read(clip.channel, start, stop)


def _is_cut_already(clip: Clip, duration_s: float) -> bool:
    """A corpus of clips often says where in the call each one came from."""
    if clip.start_s is None or clip.end_s is None:
        return False
    return (
        clip.end_s > duration_s + CUT_SLACK_S and abs(clip.end_s - clip.start_s - duration_s) <= CUT_SLACK_S
    )


def _example(clip: Clip, waveform: Waveform | None) -> Example:
    return Example(clip.name, clip.label, waveform, clip.text, clip.speaker, clip.kind, clip.fold, clip.split)
