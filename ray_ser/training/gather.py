"""From DATA to the rows of its stored features, extracting only what is not stored yet."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from ray_ser.datasets.labelled import ExampleShard
from ray_ser.features.downloads import fetch_parts
from ray_ser.features.feature_settings import FeatureSettings
from ray_ser.models.recipe import Recipe
from ray_ser.records import NO_VOICE
from ray_ser.training.feature_plan import NON_VOICE_ROWS, has_audio, plan_features, unfinished
from ray_ser.training.feature_set import index_features
from ray_ser.training.runner import Runner

CLIPS_PER_NON_VOICE = 10
MOST_NON_VOICE_SHARDS = 30


def gather(
    shards: Sequence[ExampleShard | int],
    settings: FeatureSettings,
    copies: Sequence[str],
    runner: Runner,
    relabel: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    plans = plan_features(shards, settings, copies, runner.cache)
    missing = unfinished(plans)
    runner.tell(f"Features: {len(plans) - len(missing)} shards stored, {len(missing)} to extract")
    if missing:
        fetch_parts(settings)
        runner.extract(missing, settings)
    rows = index_features([file for plan in plans for file in plan.files])
    rows["label"] = rows.label.replace(dict(relabel or {}))
    rows["english"] = rows.text if settings.language == "en" else ""
    return rows[rows.label != ""]


def emotions_in(shards: Sequence[ExampleShard], relabel: Mapping[str, str]) -> set[str]:
    return {relabel.get(label, label) for shard in shards for label in shard.labels} - {NO_VOICE, ""}


def non_voice_shards(shards: Sequence[ExampleShard], recipe: Recipe) -> range:
    """Seeds for enough synthetic tones, noise and music to teach the first stage."""
    clips = sum(shard.rows for shard in shards if has_audio(shard)) if recipe.for_calls else 0
    return range(min(MOST_NON_VOICE_SHARDS, math.ceil(clips / CLIPS_PER_NON_VOICE / NON_VOICE_ROWS)))
