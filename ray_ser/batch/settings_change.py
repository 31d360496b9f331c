"""Which model, options and rules an OUTPUT was scored with, and what happens when they change."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ray_ser.batch.run_options import OnChange
from ray_ser.config import ScoreOptions, Transcripts
from ray_ser.errors import UsageError
from ray_ser.rules import Rules
from ray_ser.tables.ledger import Ledger
from ray_ser.tables.output import Output

Described = dict[str, Any]

_ID_LENGTH = 12


@dataclass(frozen=True)
class Settings:
    id: str
    accepted: frozenset[str]
    """The ids of the settings whose rows may stay as they are, these included."""
    known: Mapping[str, Described]
    """By id. 0.2.0 did not keep the settings that a rescore replaced."""
    transcripts: Transcripts
    rules: Rules
    on_change: OnChange

    def described(self, settings_id: str) -> Described:
        """What a row was scored with, or nothing if that is not known."""
        return self.known.get(settings_id[:_ID_LENGTH], {})

    def superseded(self, ledger: Ledger) -> NDArray[np.bool_]:
        """For each entry, whether a rescore has been asked for since it was written."""
        return ~np.isin(ledger.settings_ids, np.array(list(self.accepted), dtype="S"))

    def accept(self, ledger: Ledger) -> NDArray[np.bool_]:
        """For each entry, whether an unchanged recording needs no scoring."""
        accepted = ~self.superseded(ledger)
        if self.on_change == "new-only":
            accepted |= ~ledger.failed
        elif self.on_change == "rescore":
            # Other rows get new rules from their stored text.
            accepted &= (ledger.stored_text != b"none") | (ledger.rules_ids == self.rules.digest.encode())
        return accepted


def adopt(
    output: Output, model_id: str, options: ScoreOptions, on_change: OnChange, *, has_rows: bool
) -> Settings:
    """Make these the OUTPUT's settings. The choice is stored, so an interrupted rescore goes on by itself.

    Rules are no part of the settings, since a change of them needs no audio. Where `options` has none
    loaded, the OUTPUT's stay in force.
    """
    state = output.lease.state
    chosen = {field.name: getattr(options, field.name) for field in fields(options) if field.name != "rules"}
    new: Described = {"model": model_id} | {k: v for k, v in chosen.items() if v is not None}
    old: Described = state.get("settings", new)
    kept: dict[str, Described] = state.get("kept_settings", {})
    known = state.get("known_settings", {}) | kept | {_identify(old): old, _identify(new): new}
    if on_change == "rescore" or not has_rows:
        kept = {}
    elif old != new:
        if on_change == "refuse":
            raise UsageError(
                f"{output.location} was scored with other settings ({_differences(old, new)}); "
                "pass --on-change rescore or --on-change new-only, or use another OUTPUT"
            )
        kept = kept | {_identify(old): old}
    rules = options.rules if isinstance(options.rules, Rules) else Rules(rules=state.get("rules", ()))
    stored_rules = rules.model_dump(mode="json")["rules"]
    output.lease.save(settings=new, kept_settings=kept, known_settings=known, rules=stored_rules)
    accepted = frozenset({_identify(new), *kept})
    return Settings(_identify(new), accepted, known, options.transcripts, rules, on_change)


def revised_id(settings_id: str, transcripts: Transcripts) -> str:
    """For a row whose text was masked or dropped afterwards. No run's settings have this id."""
    return f"{settings_id[:_ID_LENGTH]}-{transcripts}"


def _identify(settings: Described) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:_ID_LENGTH]


def _differences(old: Described, new: Described) -> str:
    return ", ".join(
        f"{name.replace('_', '-')} was {old.get(name, 'unset')} and is now {new.get(name, 'unset')}"
        for name in old | new
        if old.get(name) != new.get(name)
    )
