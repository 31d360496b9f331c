"""What a question is still waiting for."""

from dataclasses import dataclass, field

from ray_ser.redaction.phrases import QUANTITY
from ray_ser.redaction.terms import Term

SHORT_ANSWER = 6
"""Words. A reply this short may be the answer even if it reads as talk."""
DIGRESSION = 20
"""Words of other talk after which the benefit of the doubt goes to talk."""


@dataclass
class Wanted:
    """The kinds of secret that an exchange is about."""

    asked: bool
    kinds: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    """In order, the latest last."""
    last: Term | None = None
    sure: bool = False
    """False while all that was given is a lone word, which may be no more than "Ugh"."""
    talk: int = 0
    """How many words of other talk there have been."""

    def add(self, kind: str) -> None:
        if kind not in self.kinds:
            self.kinds.append(kind)

    @property
    def awaited(self) -> list[str]:
        return [kind for kind in self.kinds if kind not in self.given and kind != QUANTITY]

    @property
    def complete(self) -> bool:
        return self.sure and not self.awaited
