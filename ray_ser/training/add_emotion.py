"""`ray-ser add-emotion`: one more reconstructor, or a new one for an old label. No other weight changes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from ray_ser.datasets.labelled import list_example_shards
from ray_ser.errors import UsageError
from ray_ser.models.bank import EXAMPLES, Bank
from ray_ser.models.card import ModelCard
from ray_ser.models.decision import Gate
from ray_ser.models.model import EmotionModel
from ray_ser.models.network import ACOUSTIC_WIDTH
from ray_ser.models.recipe import Schedule
from ray_ser.models.store import check_writable, describe_model
from ray_ser.training.feature_plan import has_audio, training_copies
from ray_ser.training.fit_bank import augment_latents, fit_reconstructor
from ray_ser.training.gather import emotions_in, gather
from ray_ser.training.options import TrainOptions
from ray_ser.training.passes import run_over
from ray_ser.training.runner import Runner
from ray_ser.training.splits import hold_out
from ray_ser.training.texts import forget_scripts

GATE_C = {"default": 0.1, "reconstruction": 0.3}
"""scikit-learn's inverse strength of regularisation. The paper's z has only a trace of a new label."""


def add_emotion(
    model: str,
    label: str,
    data: Sequence[str],
    out: str,
    options: TrainOptions,
    runner: Runner,
    latent_copies: int = 0,
) -> ModelCard:
    """Rows of DATA with the model's other labels show what the emotion is not."""
    card, label = describe_model(model), label.strip().lower()
    recipe = options.resolve(card)
    if recipe.bank is None:
        raise UsageError(f"the recipe {card.recipe} has no bank to add an emotion to")
    shards = [shard for shard in list_example_shards(data) if has_audio(shard)]
    if label not in (emotions := sorted(emotions_in(shards, options.relabel))):
        raise UsageError(f"the data has no audio labelled {label}; it has {', '.join(emotions) or 'none'}")
    check_writable(out)
    rows = gather(shards, recipe.features, training_copies(recipe.augmented_copies), runner, options.relabel)
    loaded = EmotionModel.load(model)
    torch.manual_seed(options.seed)
    teach(loaded, label, forget_scripts(rows) if recipe.for_calls else rows, recipe.bank, latent_copies)
    return loaded.save(out)


def teach(
    model: EmotionModel, label: str, rows: pd.DataFrame, schedule: Schedule, latent_copies: int = 0
) -> None:
    card, bank = model.card, model.bank
    assert bank is not None
    rows = rows[(rows.split != "test") & rows.label.isin([label, *card.labels])]
    own = rows[rows.label == label]
    z, validation_z = (_latents(model, bank, part) for part in hold_out(own))
    reconstructor = fit_reconstructor(augment_latents(z, latent_copies), validation_z, schedule)
    step = f"{label} from {own.name.nunique()} clips"
    if label in card.labels:
        place = card.labels.index(label)
        bank[place] = reconstructor
        model.card = card.after(f"retrained {step}")
    else:
        place = len(bank)
        bank.append(reconstructor)
        model.gates.append(Gate())
        # Only the fused decision has been fitted to weigh a new label against the old ones.
        model.card = card.after(f"added {step}", added_labels=(*card.added_labels, label), decision="fused")
    if place >= len(card.trained_labels):
        others = [bank[old].get_buffer("examples") for old in range(place)]
        if len(rest := rows[rows.label.isin(card.labels[:place])]):
            # The model may have trained on these, and be surer of them than of new speech.
            others.append(
                _latents(model, bank, rest.sample(min(len(rest), len(others) * EXAMPLES), random_state=0))
            )
        model.gates[place - len(card.trained_labels)] = _fit_gate(
            bank, place, torch.cat([z, validation_z]), torch.cat(others), GATE_C[card.recipe]
        )


def _latents(model: EmotionModel, bank: Bank, rows: pd.DataFrame) -> Tensor:
    """Speech without a text borrows the text half of a stored example: in scoring it will have words."""
    rows, outputs = run_over(model, rows)
    assert outputs.latent is not None
    examples = torch.cat([reconstructor.get_buffer("examples") for reconstructor in bank])
    wordless = torch.tensor((~rows.has_text & (rows.kind == "speech")).to_numpy())
    lenders = torch.randint(len(examples), (int(wordless.sum()),))
    outputs.latent[wordless, ACOUSTIC_WIDTH:] = examples[lenders, ACOUSTIC_WIDTH:]
    return outputs.latent


@torch.no_grad()
def _fit_gate(bank: Bank, place: int, own: Tensor, others: Tensor, c: float) -> Gate:
    z = torch.cat([own, others])
    evidence = Gate.evidence(z, bank(z)[0][:, : place + 1]).double().numpy()
    mean, deviation = evidence.mean(0), evidence.std(0) + 1e-6
    regression = LogisticRegression(alpha=1 / c, class_weight="balanced", max_iter=1000)
    regression.fit((evidence - mean) / deviation, np.arange(len(z)) < len(own))
    weight = regression.coef_ / deviation
    gate = Gate()
    gate.weight.copy_(torch.from_numpy(weight))
    # The fit took the label for as likely as all the others together, and it is as likely as each.
    gate.bias.copy_(torch.from_numpy(regression.intercept_ - weight @ mean - np.log(place)))
    return gate
