"""Training from stored features: the classifier, the bank, the decision and the baseline."""

from functools import partial

import pandas as pd
import torch
from torch.nn import functional as F

from ray_ser.errors import UsageError
from ray_ser.models.bank import Bank, Reconstructor
from ray_ser.models.card import ModelCard
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import KINDS, Outputs
from ray_ser.models.recipe import Recipe, Schedule
from ray_ser.records import NO_VOICE
from ray_ser.training.fit_bank import fit_reconstructor
from ray_ser.training.fit_baseline import fit_baseline
from ray_ser.training.fit_classifier import Lesson, fit_classifier
from ray_ser.training.passes import fit_standardiser, run_over, sample_batches
from ray_ser.training.rehearsal import remember
from ray_ser.training.splits import hold_out
from ray_ser.training.targets import kinds_of, targets_of, teaches_emotion, weigh
from ray_ser.training.team import Team
from ray_ser.training.texts import forget_scripts

BANK_ROWS_PER_LABEL = 20_000
UNHURRIED_STEPS, MOST_HASTE = 1500, 3
FEWEST_BIAS_SPEAKERS = 5
FEWEST_JUDGING_CLIPS = 150
"""Fewer pick an epoch by chance, and do more good as training data."""
DECISION_PRIOR_ROWS = 5
"""How hard a handful of validation rows is held to the decision's starting weights."""


def fit(recipe: Recipe, lesson: Lesson, team: Team) -> EmotionModel:
    """Only the first worker's model is complete."""
    torch.manual_seed(lesson.seed)
    model = EmotionModel(_new_card(lesson.pooled.training, recipe)).to(team.device)
    fit_standardiser(model, lesson.training)
    with model.network.conditioned(sample_batches(model, lesson.training)):
        last = fit_classifier(model, list(model.network.parameters()), lesson, team)
        validation = _run_over_voices(model, lesson.validation, lesson)
        if recipe.bank:
            model.bank = _fit_bank(model, lesson, validation, recipe.bank, team)
        if team.rank == 0:
            _fit_decision(model, *validation)
        # The decision stays as it was fitted, since only unheard speakers show how sure it may be.
        if lesson.pools:
            model.network.load_state_dict(last)
            if recipe.bank:
                heard = _run_over_voices(model, lesson.validation, lesson)
                model.bank = _fit_bank(model, lesson.pooled, heard, recipe.bank, team)
    if team.rank == 0 and recipe.for_calls:
        scores = model.log_probabilities(validation[1])
        model.baseline = fit_baseline(validation[0], scores, model.card.labels)
        model.memory = remember(model, lesson.training, lesson.seed)
        added = {"has_baseline": model.baseline is not None, "memory_rows": len(model.memory.labels)}
        model.card = model.card.model_copy(update=added)
    return model


def usable_rows(rows: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    return forget_scripts(rows if recipe.for_calls else rows[rows.heard & (rows.label != NO_VOICE)])


def plan_lesson(rows: pd.DataFrame, recipe: Recipe, seed: int = 0) -> Lesson:
    rows = usable_rows(rows, recipe)
    if not (rows.heard & (rows.label != NO_VOICE)).any():
        raise UsageError("the data has no audio with an emotion; texts alone cannot train a model")
    training, validation = hold_out(rows, seed)
    validation = validation[validation.label.isin(training.label)]
    few = validation.name.nunique() < FEWEST_JUDGING_CLIPS
    pools = few and not recipe.for_calls and not (validation.split == "validation").any()
    return Lesson(training, validation, hastened(recipe, len(training)), recipe.for_calls, seed, pools=pools)


def hastened(recipe: Recipe, rows: int) -> Schedule:
    """A short run takes larger steps, or it would end underfitted. The papers' recipes keep their own."""
    schedule = recipe.classifier
    if not recipe.for_calls:
        return schedule
    steps = schedule.epochs * rows / schedule.batch_rows
    haste = min(MOST_HASTE, max(1, (UNHURRIED_STEPS / steps) ** 0.5))
    return schedule.model_copy(update={"learning_rate": schedule.learning_rate * haste})


def count_examples(rows: pd.DataFrame) -> str:
    examples = rows.drop_duplicates("name")
    return f"{examples.heard.sum()} clips and {(~examples.heard).sum()} texts"


def _new_card(rows: pd.DataFrame, recipe: Recipe) -> ModelCard:
    labels = sorted(set(rows.label) - {NO_VOICE})
    if len(labels) < 2:
        raise UsageError(f"training needs at least two emotions, and the data has only {', '.join(labels)}")
    piece_width = int(rows.piece_width[rows.has_text].max()) if rows.has_text.any() else 0
    features = recipe.features.model_copy(update={} if piece_width else {"text_encoder": None})
    kinds = set(kinds_of(rows))
    return ModelCard(
        recipe=recipe.name,
        trained_labels=tuple(labels),
        kinds=tuple(kind for kind in KINDS if kind in kinds),
        # Training may do without transcripts, but people expect them from scoring.
        features=features.changed(asr="whisper") if features.asr == "none" else features,
        acoustic_width=int(rows.acoustic_width.max()),
        piece_width=piece_width,
        decision=recipe.decision,
        has_bank=recipe.bank is not None,
        call_odds=dict(recipe.call_odds),
        history=(f"trained on {count_examples(rows)}",),
    )


def _run_over_voices(model: EmotionModel, rows: pd.DataFrame, lesson: Lesson) -> tuple[pd.DataFrame, Outputs]:
    rows = rows[teaches_emotion(rows)].sample(frac=1, random_state=lesson.seed)
    rows = rows[rows.groupby(["heard", "label"]).cumcount() < BANK_ROWS_PER_LABEL]
    heard_labels = set(rows.label[rows.heard])
    # A label that only texts have still needs rows.
    return run_over(model, rows, lend=lesson.for_calls and heard_labels >= set(rows.label))


def _fit_bank(
    model: EmotionModel,
    lesson: Lesson,
    validation: tuple[pd.DataFrame, Outputs],
    schedule: Schedule,
    team: Team,
) -> Bank:
    def latents(rows: pd.DataFrame, outputs: Outputs, label: str) -> torch.Tensor:
        assert outputs.latent is not None
        return outputs.latent[torch.tensor((rows.label == label).to_numpy())]

    def fit_one(place: int, label: str) -> Reconstructor:
        torch.manual_seed(hash((lesson.seed, place)))  # Whichever worker it falls to.
        return fit_reconstructor(latents(*training, label), latents(*validation, label), schedule).cpu()

    training = _run_over_voices(model, lesson.training, lesson)
    jobs = [partial(fit_one, *each) for each in enumerate(model.card.labels)]
    return Bank(team.divide(jobs)).to(team.device)


def _fit_decision(model: EmotionModel, rows: pd.DataFrame, outputs: Outputs) -> None:
    """Minimises the validation speakers' log loss, which calibrates each decision's probabilities."""
    targets = targets_of(weigh(rows), model)
    with torch.no_grad():
        errors = model.bank(outputs.latent)[0] if model.bank else None
    # On a few speakers, a bias for each label would learn their habits.
    biased = rows.group.nunique() >= FEWEST_BIAS_SPEAKERS
    parameters = [weight for name, weight in model.decider.named_parameters() if biased or name != "bias"]
    starts = [parameter.detach().clone() for parameter in parameters]
    search = torch.optim.LBFGS(parameters, max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        search.zero_grad()
        total = (
            DECISION_PRIOR_ROWS
            * torch.stack(
                [
                    (parameter - start).square().sum()
                    for parameter, start in zip(parameters, starts, strict=True)
                ]
            ).sum()
        )
        for decision in model.decisions:
            scores = model.decider(decision, outputs.logits, errors)
            total = total + (F.nll_loss(scores, targets.labels, reduction="none") * targets.weights).sum()
        total = total / len(rows)
        total.backward()
        return total

    search.step(loss)
