"""Tries an adaptation on callers that it did not learn from, and keeps no more of it than is safe."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ray_ser.models.model import EmotionModel
from ray_ser.models.store import describe_model
from ray_ser.records import NEUTRAL, NO_VOICE
from ray_ser.training.adapt import Move, Site, moved, taught_network, taught_words
from ray_ser.training.comparison import Comparison, recall_table
from ray_ser.training.feature_plan import CLEAN
from ray_ser.training.predictions import decide
from ray_ser.training.runner import Runner
from ray_ser.training.splits import trial_folds
from ray_ser.training.team import Team

UNMOVED = Move(0, False)
MOVES = [Move(voice, words) for voice in (0, 0.25, 0.5, 0.75, 1) for words in (True, False)]
"""Of two that do equally well, the earlier is taken: words may have learnt what few held-out rows show."""
MOST_LOST = 10
"""Points of any label's recall. One clip may always be lost."""
GUARDED, FEWEST_GUARDS, HALFWAY = ("angry", NEUTRAL), 15, 0.5
"""Misses and false alarms rest on these labels. With fewer clips of either, a loss could go unseen, so the
voice moves only so far."""


@dataclass(frozen=True)
class Trial:
    move: Move
    comparisons: dict[Move, Comparison]
    held_out: str
    """What the folds kept apart: callers or clips."""

    @property
    def outcome(self) -> str:
        kept = self.comparisons[self.move]
        before, after = kept.recall.before.mean(), kept.recall.after.mean()
        return f"UA on held-out {self.held_out} {before:.1f} before and {after:.1f} after"

    def report(self, labels: tuple[str, ...]) -> str:
        kept, whole = self.comparisons[self.move], self.comparisons[Move(1, True)]
        shown = (whole if self.move == UNMOVED else kept).recall
        table = recall_table(
            shown.clips.to_dict(), [(side, shown[side].to_dict()) for side in ("before", "after")]
        )
        lines = [f"On held-out {self.held_out}:", table]
        if untested := [label for label in labels if label not in kept.recall.index]:
            lines.append(f"Not measured, since no held-out row has these labels: {', '.join(untested)}.")
        if self.move == UNMOVED:
            lost = ", ".join(_lost(whole))
            why = f"It finds less of {lost}" if lost else "It gains no more than chance would give"
            lines.append(f"The adapted model is no better. {why}, so the weights stay as they were.")
        elif kept.gain <= 0:
            lines.append("The new model is no better on these rows. Only its words have changed.")
        elif not kept.is_sure:
            lines.append(f"It gains {kept.gain:.1f} points, which may be chance. More labels would tell.")
        else:
            lines.append(f"The new model is better, by {kept.gain:.1f} points.")
        return "\n".join(lines)


def try_out(location: str, site: Site, runner: Runner) -> Trial:
    labels = describe_model(location).trained_labels
    held_out, folds = trial_folds(site.rows[site.rows.label != NO_VOICE], site.seed)
    tasks = []
    for names in folds:
        held = site.rows.name.isin(names)
        test = site.rows[held & (site.rows.variant == CLEAN)]
        tasks.append(partial(_try_fold, location, replace(site, rows=site.rows[~held]), test))
    results = runner.map(tasks)
    answers = {move: pd.concat(result[move] for result in results) for move in MOVES}
    comparisons = {move: Comparison.of(answers[UNMOVED], answers[move]) for move in MOVES}
    clips = comparisons[UNMOVED].recall.clips
    guarded = all(clips.get(label, 0) >= FEWEST_GUARDS for label in GUARDED if label in labels)
    allowed = [
        move
        for move, comparison in comparisons.items()
        if (guarded or move.voice <= HALFWAY)
        and not _lost(comparison)
        and (not move.voice or _helps(Comparison.of(answers[replace(move, voice=0)], answers[move])))
    ]
    move = max(allowed, key=lambda move: comparisons[move].gain)
    if not any(result[move].words_changed.any() for result in results):
        move = replace(move, words=False)
    return Trial(move, comparisons, held_out)


def _try_fold(location: str, site: Site, test: pd.DataFrame, team: Team) -> dict[Move, pd.DataFrame]:
    model = EmotionModel.load(location)
    network, words = taught_network(model, site, team), taught_words(model, site)
    return {
        move: decide(moved(model, network, words, move), test).assign(words_changed=words != model.words)
        for move in MOVES
    }


def _helps(comparison: Comparison) -> bool:
    return comparison.gain > comparison.standard_error


def _lost(comparison: Comparison) -> list[str]:
    recall = comparison.recall
    lost = (recall.before - recall.after).round(6)
    return recall.index[(lost > MOST_LOST) & ((lost * recall.clips / 100).round() > 1)].tolist()
