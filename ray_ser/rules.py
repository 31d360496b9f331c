"""What a call can be flagged for: the built-in signals, and a site's own rules from a TOML file."""

import hashlib
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ray_ser.errors import UsageError

COMPLAINT = "complaint"
SIGNALS: Mapping[str, float] = {
    "legal_threat": 90,
    "cancellation": 80,
    "asks_for_manager": 70,
    "abuse": 60,
    "repeat_contact": 45,
    "refund_or_billing": 40,
    "long_wait": 30,
    COMPLAINT: 20,
    "praise": 10,
}
"""Each built-in signal, and its weight among a call's reasons."""


class Rule(BaseModel):
    """docs/reasons.md describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    role: Literal["customer", "agent", "any"] = "any"
    phrases: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    absent: Annotated[bool, Field(strict=True)] = False
    similarity: Annotated[float, Field(gt=0, le=1)] = 0.5
    weight: Annotated[float, Field(allow_inf_nan=False)] = 50
    language: Annotated[str, Field(pattern="^[a-z]{2,3}$")] | None = None

    @field_validator("name")
    @classmethod
    def _own_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w -]*\w)?", name):
            raise ValueError("use letters, digits, spaces, _ and -")
        if name in SIGNALS:
            raise ValueError("a built-in signal has this name")
        return name

    @field_validator("phrases", "examples", "unless", mode="before")
    @classmethod
    def _texts(cls, texts: object) -> object:
        texts = [texts] if isinstance(texts, str) else texts
        if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
            raise ValueError('give a list of texts, as in ["one", "another"]')
        for text in texts:
            if not any(map(str.isalnum, text)):
                raise ValueError(f"{text!r} has no words")
        return texts

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not self.phrases and not self.examples:
            raise ValueError("give phrases or examples")
        if self.unless and not self.examples:
            raise ValueError("unless narrows examples, and there are none")
        if self.examples and self.language not in (None, "en"):
            raise ValueError("examples work in English only; give phrases")
        return self


class Rules(BaseModel):
    model_config = ConfigDict(frozen=True)

    rules: tuple[Rule, ...] = ()

    @property
    def digest(self) -> str:
        """Empty without rules. Comments and the order of the rules do not change it."""
        each = sorted(rule.model_dump_json(exclude_defaults=True) for rule in self.rules)
        return hashlib.sha256("\n".join(each).encode()).hexdigest()[:16] if each else ""

    @staticmethod
    def parse(text: str, source: str) -> Rules:
        """Each `[name]` table is a rule."""
        try:
            tables = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{source} is not valid TOML: {error}") from None
        return Rules(rules=tuple(_rule(name, fields, source) for name, fields in tables.items()))


def _rule(name: str, fields: Any, source: str) -> Rule:
    if not isinstance(fields, dict) or "name" in fields:
        raise UsageError(f"{source}: {name} is not a rule; start each rule with its name, as in [my_rule]")
    try:
        return Rule(name=name, **fields)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = f"no such setting; choose from {', '.join(list(Rule.model_fields)[1:])}"
        raise UsageError(": ".join([source, f"[{name}]", *map(str, fault["loc"][:1]), cause])) from None
