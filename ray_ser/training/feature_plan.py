"""Which feature files a run needs, and where they are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ray_ser.datasets.labelled import ExampleShard
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.inputs.recording import digest
from ray_ser.records import NO_VOICE
from ray_ser.storage.filesystem import exists, is_local, join

FEATURES_VERSION = 2
"""Raise it when the same input and settings would give other features."""

CLEAN, LINE = "clean", "line"
"""The audio as it is, and through the standard telephone line. Other copies are augmented at random."""

NON_VOICE_ROWS = 40


@dataclass(frozen=True)
class FeatureFile:
    location: str
    corpus: str
    copy: str


@dataclass(frozen=True)
class ShardPlan:
    shard: ExampleShard | int
    """A number is the seed of a shard of synthetic non-voice sounds."""
    files: tuple[FeatureFile, ...]
    transcripts: str | None


def default_cache(out: str) -> str:
    """Beside a remote result, so that every node reaches it; otherwise in the user's cache folder."""
    if is_local(out):
        return str(Path.home() / ".cache" / "ray-ser")
    parent = out.rstrip("/").rpartition("/")[0]
    return join(out if parent.endswith(":/") else parent, "ray-ser-cache")


def training_copies(augmented: int) -> list[str]:
    """The standard line comes first: only there do all of a speaker's clips share one line, as in a call."""
    return [CLEAN, LINE, *(f"augmented-{number}" for number in range(augmented))][: 1 + augmented]


def has_audio(shard: ExampleShard) -> bool:
    return shard.clips[0].recording is not None


def plan_features(
    shards: Sequence[ExampleShard | int], settings: FeatureSettings, copies: Sequence[str], cache: str
) -> list[ShardPlan]:
    """A key holds only the settings that reach its file, so that recipes and encoders share what they can."""
    asr = (settings.asr, settings.asr_model, settings.language) if settings.asr != "none" else None
    plans = []
    for shard in shards:
        key, corpus = (shard, NO_VOICE) if isinstance(shard, int) else (shard.key, shard.corpus)
        audio = isinstance(shard, int) or has_audio(shard)
        transcribed = asr and settings.text_encoder and audio and not isinstance(shard, int)
        text_side = (settings.text_encoder, asr if transcribed else None)
        acoustic_side = (
            (settings.acoustic, settings.encoder, settings.depth, *(settings.layers or ())) if audio else None
        )
        stem = join(cache, "features", digest(FEATURES_VERSION, key, acoustic_side, text_side))
        files = [
            FeatureFile(f"{stem}-{copy}.parquet", corpus, copy) for copy in (copies if audio else [CLEAN])
        ]
        transcripts = join(cache, "transcripts", f"{digest(FEATURES_VERSION, key, asr)}.json")
        plans.append(ShardPlan(shard, tuple(files), transcripts if transcribed else None))
    return plans


def unfinished(plans: Sequence[ShardPlan]) -> list[ShardPlan]:
    left = (replace(plan, files=tuple(f for f in plan.files if not exists(f.location))) for plan in plans)
    return [plan for plan in left if plan.files]
