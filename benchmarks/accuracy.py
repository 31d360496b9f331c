"""The starter model's figures in docs/accuracy.md, each from audio files through the scorer.

The starter has heard every CREMA-D and EmoGator speaker here, so the rows on new speakers come from a
twin: the same recipe and data, less one fold of each. Run `make starter` first, which stores the features.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import soundfile
from accuracy_inputs import Inputs, clips_of
from accuracy_scoring import alarms, answers, coverage, recalls, score, with_prior
from calls import CORPORA, reference_texts, word_error
from sklearn.metrics import roc_auc_score

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.training.calibrate import calibrate
from ray_ser.training.feature_plan import default_cache, training_copies
from ray_ser.training.fit import fit, plan_lesson
from ray_ser.training.gather import gather, non_voice_shards
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.team import Team

FOUR = ["angry", "happy", "neutral", "sad"]
SIX = [*FOUR, "disgust", "fear"]
NEUTRAL_ODDS = (1.5, 2.5, 5, 20)
CALLS_OF_EACH = 24
TEST_FOLD = "0"
BUILD = Path(__file__).parents[1] / "build"


def real_calls(corpora: Path, scratch: Path, model: str | None = None) -> None:
    segments = score(corpora / "calls", model, transcripts="full")
    print("Routine calls:", alarms(segments))
    texts = segments.groupby(["file", "channel"]).text.agg(" ".join).to_dict()
    print(f"  word error {word_error(reference_texts(corpora), texts):.1f}%; {coverage(corpora, segments)}")
    by_voice = score(corpora / "calls", model, asr="none")
    for odds in NEUTRAL_ODDS:
        print(f"  --asr none, neutral's odds {odds}:", alarms(with_prior(by_voice, model, odds)))
    inputs = Inputs(scratch / "gain")
    inputs.add_with_gain_control(corpora / "calls")
    print("  with gain control:", alarms(score(inputs.folder, model)))
    calibrate(str(corpora / "call_sides"), str(scratch / "site"), model)
    print("  after calibrate on call_sides:", alarms(score(corpora / "calls", str(scratch / "site"))))


def unseen_callers(corpora: Path, scratch: Path, model: str | None = None) -> None:
    """Four neutral turns and two of one emotion, by voice alone."""
    figures = {}
    for corpus in ("ravdess", "nemo", "tess"):
        clips, inputs = clips_of(corpora / corpus), Inputs(scratch / corpus)
        for emotion in ("angry", "happy", "sad"):
            inputs.add_callers(emotion, clips, {"neutral": 4, emotion: 2}, CALLS_OF_EACH)
        for emotion in ("angry", "happy"):
            inputs.add_callers(f"all-{emotion}", clips, {emotion: 6}, CALLS_OF_EACH)
        segments = score(inputs.folder, model, customer_channel="left", asr="none")
        calls = inputs.truths.groupby("file").group.first()
        escalation = segments.groupby("file").escalation.first().reindex(calls.index).fillna(0)
        for odds in NEUTRAL_ODDS:
            turns = answers(inputs.truths, with_prior(segments, model, odds))
            figures[odds, corpus] = _turn_figures(turns)
        figures["default", corpus] = _turn_figures(answers(inputs.truths, segments))
        for kind in ("", "all-"):
            pair = calls.isin([f"{kind}angry", f"{kind}happy"])
            auc = roc_auc_score(calls[pair] == f"{kind}angry", escalation[pair])
            figures["default", corpus][f"{kind}angry above {kind}happy, AUC"] = 100 * auc
        for group in ("all-angry", "all-happy"):
            escalated = escalation[calls == group] >= 0.5
            figures["default", corpus][f"{group} escalated"] = 100 * escalated.mean()
    table = pd.DataFrame(figures).T.astype(float)
    print("Unseen callers", table.loc["default"].T.round(1).to_string(), sep="\n")
    print(
        "Their mean, by neutral's odds",
        table.groupby(level=0, sort=False).mean().T.round(1).to_string(),
        sep="\n",
    )


def _turn_figures(turns: pd.DataFrame) -> dict[str, float]:
    mixed, furious = turns[turns.group.isin(FOUR)], turns[turns.group == "all-angry"]
    return {
        "UA": recalls(mixed, FOUR).mean(),
        **recalls(mixed, FOUR),
        "happy called angry": 100 * (mixed.emotion[mixed.label == "happy"] == "angry").mean(),
        "all-angry found": 100 * (furious.emotion == "angry").mean(),
    }


def lone_clips(corpora: Path, scratch: Path, model: str | None = None) -> None:
    for corpus in ("ravdess", "nemo", "tess"):
        clips, inputs = clips_of(corpora / corpus), Inputs(scratch / f"lone-{corpus}")
        inputs.add("alone", clips[clips.label.isin(SIX)])
        segments = score(inputs.folder, model, asr="none")
        for prior, judged in (("calls", segments), ("balanced", with_prior(segments, model))):
            found = recalls(answers(inputs.truths, judged), SIX).dropna()
            print(
                f"{corpus} clips over the telephone, {prior}: UA {found.mean():.1f}", found.round().to_dict()
            )


def non_voice(corpora: Path, scratch: Path, model: str | None = None) -> None:
    inputs = Inputs(scratch / "non_voice")
    inputs.add_non_voice()
    total_s = sum(soundfile.info(path).duration for path in inputs.folder.iterdir())
    labelled_s = score(inputs.folder, model).length_s.sum()
    print(f"Music, tones, noise and silence: {labelled_s / total_s:.2%} of {total_s:.0f} s given an emotion")


def new_speakers(corpora: Path, scratch: Path, model: str | None = None) -> None:
    """A given model must be such a twin."""
    model, inputs = model or _train_twin(corpora, str(scratch / "twin")), Inputs(scratch / "speakers")
    speech, bursts = (clips_of(corpora / name) for name in ("cremad", "emogator"))
    speech, bursts = (clips[clips.fold.astype(str) == TEST_FOLD] for clips in (speech, bursts))
    inputs.add("telephone", speech)
    inputs.add("bursts", bursts.sample(300, random_state=0))
    clips = answers(inputs.truths, score(inputs.folder, model, asr="none", prior="balanced"))
    found, vocal = recalls(clips[clips.group == "telephone"], SIX), clips.vocal[clips.group == "bursts"]
    print(
        f"{speech.speaker.nunique()} new CREMA-D speakers over the telephone, balanced: UA {found.mean():.1f}"
    )
    print(f"New speakers' vocal bursts over the telephone called vocal: {vocal.mean():.1%}")


def _train_twin(corpora: Path, out: str) -> str:
    recipe = TrainOptions(asr="none", copies=2, epochs=6).resolve()
    data = [str(corpora / name) for name in ("cremad", "emodb", "emogator", "librispeech")]
    shards = list_example_shards([*data, str(BUILD / "debian.csv"), str(BUILD / "cuts.parquet")])
    copies, runner = training_copies(recipe.augmented_copies), Runner(default_cache(out))
    rows = gather(
        [*shards, *non_voice_shards(shards, recipe)], recipe.features, copies, runner, {"bored": "neutral"}
    )
    tested = rows.corpus.isin([data[0], data[2]]) & (rows.fold == TEST_FOLD)
    fit(recipe, plan_lesson(rows[~tested], recipe), Team()).save(out)
    return out


def main() -> None:
    parts = {
        part.__name__: part for part in (real_calls, unseen_callers, lone_clips, non_voice, new_speakers)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", help="Another model than the starter.")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            parts[name](arguments.corpora, Path(scratch), arguments.model)


if __name__ == "__main__":
    main()
