"""The starter model's figures in docs/accuracy.md, each through the scoring job.

The starter has heard every CREMA-D and EmoGator speaker here, so the rows on new speakers come from a
twin: the same recipe and data, less one fold of each. Run `make starter` first, which stores the features.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from accuracy_inputs import Inputs, clips_of
from calls import CORPORA, reference_texts, reference_turns, word_error

from ray_ser import ScoreOptions, score_archive
from ray_ser.datasets.labelled import list_example_shards
from ray_ser.models.card import CALL_ODDS
from ray_ser.training.calibrate import calibrate
from ray_ser.training.feature_plan import default_cache, training_copies
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.gather import gather, non_voice_shards
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

NEGATIVE = ["angry", "disgust", "fear", "sad"]
SIX = [*NEGATIVE, "happy", "neutral"]
TEST_FOLD = "0"
PRIORS = {"balanced": 1, "5x": 5, "10x": 10, "calls": CALL_ODDS["neutral"]}
BUILD = Path(__file__).parents[1] / "build"


def score(folder: Path, model: str | None = None, asr: str | None = None) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as out:
        score_archive(folder, out, model, ScoreOptions(transcripts="full", asr=asr))
        segments = pd.read_parquet(f"{out}/segments").sort_values(["source", "start_s"])
    return segments.assign(
        file=segments.source.map(lambda source: Path(source).name), length_s=segments.end_s - segments.start_s
    )


def with_odds(segments: pd.DataFrame, neutral_odds: float) -> pd.DataFrame:
    """The probabilities that another prior would have given. Odds of 1 are `--prior balanced`."""
    odds = segments.filter(like="prob_").rename(columns=lambda name: name.removeprefix("prob_"))
    odds["neutral"] *= neutral_odds / CALL_ODDS["neutral"]
    return odds.div(odds.sum(axis=1), axis=0)


def judge(truths: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """Each clip's emotion under each prior, from its segments by length. A clip without any is wrong."""
    pairs = truths.reset_index().merge(segments, on="file", suffixes=("", "_found"))
    pairs = pairs[((pairs.start_s_found + pairs.end_s_found) / 2).between(pairs.start_s, pairs.end_s)]
    for prior, odds in PRIORS.items():
        weighted = with_odds(pairs, odds).mul(pairs.length_s, axis=0)
        truths = truths.assign(**{prior: weighted.groupby(pairs["index"]).sum().idxmax(axis=1)})
    vocal = (pairs.kind == "vocal").groupby(pairs["index"]).any()
    return truths.assign(vocal=vocal.reindex(truths.index, fill_value=False))


def recalls(clips: pd.DataFrame, prior: str) -> pd.Series:
    return (100 * (clips[prior] == clips.label).groupby(clips.label).mean()).reindex(SIX).round(1)


def alarms(segments: pd.DataFrame) -> str:
    counts = (
        (segments.emotion == "angry").sum(),
        segments.emotion.isin(NEGATIVE).sum(),
        (segments.kind == "vocal").sum(),
    )
    shares = (
        f"{name} {count} ({100 * count / len(segments):.1f}%)"
        for name, count in zip(("angry", "negative", "vocal"), counts, strict=True)
    )
    return f"{len(segments)} segments: {', '.join(shares)}"


def real_calls(corpora: Path, scratch: Path) -> None:
    segments = score(corpora / "calls")
    for prior, odds in PRIORS.items():
        print(
            f"Routine calls, {prior}:",
            alarms(segments.assign(emotion=with_odds(segments, odds).idxmax(axis=1))),
        )
    sides = dict(list(segments.groupby(["file", "channel"])))
    texts = {side: " ".join(own.text) for side, own in sides.items()}
    print(f"  word error {word_error(reference_texts(corpora), texts):.1f}%")
    masks = np.zeros((2, len(sides), 60_000), bool)
    for row, (side, turns) in enumerate(reference_turns(corpora).items()):
        spoken = [
            turn for turn in turns if any(not word.startswith(("[", "<")) for word in turn["text"].split())
        ]
        for mask, spans in zip(masks, (spoken, sides[side].to_dict("records")), strict=True):
            for span in spans:
                mask[row, round(100 * span["start_s"]) : round(100 * span["end_s"])] = True
    speech, found = masks
    print(f"  speech inside segments {found[speech].mean():.1%}")
    print(f"  segment time outside speech {(~speech[found]).mean():.1%}")
    calibrate(str(corpora / "call_sides"), str(scratch / "site"))
    print("After calibrate on call_sides:", alarms(score(corpora / "calls", str(scratch / "site"))))


def unseen_corpus(corpora: Path, scratch: Path, asr: str | None = None) -> None:
    clips, inputs = clips_of(corpora / "ravdess"), Inputs(scratch / f"ravdess-{asr}")
    inputs.add("alone", clips[clips.label != "surprise"])
    inputs.add("joined", clips[clips.label.isin(SIX)], joined=True)
    inputs.add("furious", clips[clips.label == "angry"], joined=True)
    inputs.add_non_voice()
    segments = score(inputs.folder, asr=asr)
    groups = dict(list(judge(inputs.truths, segments).groupby("group")))
    alone = groups["alone"]
    calm, furious = alone[alone.label.isin(["neutral", "calm"])], segments.file.str.startswith("furious")
    for prior in PRIORS:
        print(f"RAVDESS over the telephone, {prior}: found", recalls(alone, prior).to_dict())
        print(f"  neutral and calm called angry {(calm[prior] == 'angry').mean():.1%}")
    print(pd.crosstab(alone.label, alone.balanced))
    print(f"  calls of one speaker's angry clips: {alarms(segments[furious])}")
    for group, prior in product(("alone", "joined"), ("balanced", "calls")):
        print(f"  {group}, {prior} prior: UA {recalls(groups[group], prior).mean():.1f}")
    total_s = sum(soundfile.info(path).duration for path in inputs.folder.glob("non_voice-*"))
    labelled_s = segments.length_s[segments.file.str.startswith("non_voice")].sum()
    print(f"Music, tones, noise and silence: {labelled_s / total_s:.2%} of {total_s:.0f} s given an emotion")


def emotion_only(corpora: Path, scratch: Path) -> None:
    print("With --asr none, routine calls:", alarms(score(corpora / "calls", asr="none")))
    unseen_corpus(corpora, scratch, asr="none")


def new_speakers(corpora: Path, scratch: Path) -> None:
    recipe, twin = TrainOptions(asr="none").resolve(), str(scratch / "twin")
    data = [str(corpora / name) for name in ("cremad", "emodb", "emogator", "goemotions")]
    shards = list_example_shards([*data, str(BUILD / "debian.csv")])
    copies, runner = training_copies(recipe.augmented_copies), Runner(default_cache(twin))
    rows = gather(
        [*shards, *non_voice_shards(shards, recipe)], recipe.features, copies, runner, {"bored": "neutral"}
    )
    tested = rows.corpus.isin([data[0], data[2]]) & (rows.fold == TEST_FOLD)
    fit(recipe, plan_lesson(rows[~tested], recipe), Team()).save(twin)
    inputs = Inputs(scratch / "speakers")
    speech, bursts = (clips_of(corpora / name).query("fold == @TEST_FOLD") for name in ("cremad", "emogator"))
    speech = speech.groupby("label").sample(100, random_state=0)
    inputs.add("studio", speech, line=False)
    inputs.add("telephone", speech)
    inputs.add("bursts", bursts.sample(300, random_state=0))
    groups = dict(list(judge(inputs.truths, score(inputs.folder, twin)).groupby("group")))
    print(f"{speech.speaker.nunique()} new CREMA-D speakers, balanced prior")
    for group in ("studio", "telephone"):
        print(f"  {group}: UA {recalls(groups[group], 'balanced').mean():.1f}")
    print(f"New speakers' vocal bursts over the telephone called vocal: {groups['bursts'].vocal.mean():.1%}")


def main() -> None:
    parts = {part.__name__: part for part in (real_calls, unseen_corpus, emotion_only, new_speakers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](arguments.corpora, Path(scratch))


if __name__ == "__main__":
    main()
