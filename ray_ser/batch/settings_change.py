"""Which model and options an OUTPUT was scored with, and what happens when they change."""

import hashlib
import json
from dataclasses import dataclass, fields

from ray_ser.batch.run_options import OnChange
from ray_ser.config import ScoreOptions
from ray_ser.errors import UsageError
from ray_ser.tables.output import Output

Described = dict[str, object]


@dataclass(frozen=True)
class Settings:
    id: str
    accepted: frozenset[str]
    """The ids of the settings whose rows may stay, these included."""


def adopt(
    output: Output, model_id: str, options: ScoreOptions, on_change: OnChange, *, has_rows: bool
) -> Settings:
    """Make these the OUTPUT's settings. The choice is stored, so an interrupted rescore goes on by itself."""
    chosen = {field.name: getattr(options, field.name) for field in fields(options) if field.name != "rules"}
    new: Described = {"model": model_id} | {k: v for k, v in chosen.items() if v is not None}
    old: Described = output.lease.state.get("settings", new)
    kept: dict[str, Described] = output.lease.state.get("kept_settings", {})
    if on_change == "rescore" or not has_rows:
        kept = {}
    elif old != new:
        if on_change == "refuse":
            raise UsageError(
                f"{output.location} was scored with other settings ({_differences(old, new)}); "
                "pass --on-change rescore or --on-change new-only, or use another OUTPUT"
            )
        kept = kept | {_identify(old): old}
    output.lease.save(settings=new, kept_settings=kept)
    return Settings(_identify(new), frozenset({_identify(new), *kept}))


def _identify(settings: Described) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def _differences(old: Described, new: Described) -> str:
    return ", ".join(
        f"{name.replace('_', '-')} was {old.get(name, 'unset')} and is now {new.get(name, 'unset')}"
        for name in old | new
        if old.get(name) != new.get(name)
    )
