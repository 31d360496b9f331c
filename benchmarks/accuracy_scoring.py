"""Scores the recordings of accuracy.py in this process, and counts what came out."""

from pathlib import Path

import numpy as np
import pandas as pd
from calls import reference_turns
from in_memory import decode_bytes

from ray_ser import ScoreOptions, Scorer
from ray_ser.models.store import describe_model
from ray_ser.scoring.call import Call

NEGATIVE = ["angry", "disgust", "fear", "sad"]


def score(folder: Path, model: str | None, **options: object) -> pd.DataFrame:
    """A row for each segment, agents' too."""
    scorer, rows = Scorer(model, ScoreOptions(score_agents=True, **options)), []
    for path in sorted(folder.glob("*.wav")):
        [result] = scorer.score_calls([Call(decode_bytes(path.read_bytes()))])
        rows += [
            {
                "file": path.name,
                "escalation": result.metrics.escalation,
                **{name: getattr(segment, name) for name in ("channel", "start_s", "end_s", "kind", "text")},
                "emotion": segment.verdict.emotion,
                **{f"prob_{label}": share for label, share in segment.verdict.probabilities.items()},
            }
            for segment in result.segments
        ]
    segments = pd.DataFrame(rows, columns=None if rows else ["start_s", "end_s"])
    return segments.assign(length_s=segments.end_s - segments.start_s)


def with_prior(segments: pd.DataFrame, model: str | None, neutral: float | None = None) -> pd.DataFrame:
    """What other odds for neutral would have given by voice alone. None is `--prior balanced`."""
    own, shares = describe_model(model).call_odds, segments.filter(like="prob_").copy()
    for label, odds in own.items():
        if neutral is None or label == "neutral":
            shares[f"prob_{label}"] *= (neutral or 1) / odds
    shares = shares.div(shares.sum(axis=1), axis=0)
    return segments.assign(**shares, emotion=shares.idxmax(axis=1).str.removeprefix("prob_"))


def answers(truths: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """Each clip's emotion, from its segments by length. A clip without any is wrong."""
    pairs = truths.reset_index().merge(segments, on="file", suffixes=("", "_found"))
    pairs = pairs[((pairs.start_s_found + pairs.end_s_found) / 2).between(pairs.start_s, pairs.end_s)]
    weighted = pairs.filter(like="prob_").mul(pairs.length_s, axis=0).groupby(pairs["index"]).sum()
    vocal = (pairs.kind == "vocal").groupby(pairs["index"]).any()
    return truths.assign(
        emotion=weighted.idxmax(axis=1).str.removeprefix("prob_"),
        vocal=vocal.reindex(truths.index, fill_value=False),
    )


def recalls(clips: pd.DataFrame, labels: list[str]) -> pd.Series:
    return (100 * (clips.emotion == clips.label).groupby(clips.label).mean()).reindex(labels)


def alarms(segments: pd.DataFrame) -> str:
    counts = {
        "angry": (segments.emotion == "angry").sum(),
        "negative": segments.emotion.isin(NEGATIVE).sum(),
        "happy": (segments.emotion == "happy").sum(),
        "vocal": (segments.kind == "vocal").sum(),
    }
    shares = (f"{name} {count} ({100 * count / len(segments):.1f}%)" for name, count in counts.items())
    return (
        f"{len(segments)} segments: {', '.join(shares)}; highest escalation {segments.escalation.max():.2f}"
    )


def coverage(corpora: Path, segments: pd.DataFrame) -> str:
    """How well the segments of the bank calls match their reference turns."""
    sides = dict(list(segments.groupby(["file", "channel"])))
    masks = np.zeros((2, len(sides), 60_000), bool)
    for row, (side, turns) in enumerate(reference_turns(corpora).items()):
        spoken = [
            turn for turn in turns if any(not word.startswith(("[", "<")) for word in turn["text"].split())
        ]
        for mask, spans in zip(masks, (spoken, sides[side].to_dict("records")), strict=True):
            for span in spans:
                mask[row, round(100 * span["start_s"]) : round(100 * span["end_s"])] = True
    speech, found = masks
    return (
        f"speech inside segments {found[speech].mean():.1%}, "
        f"segment time outside speech {(~speech[found]).mean():.1%}"
    )
