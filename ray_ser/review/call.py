"""One stored call, with what of its sound may be heard."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

from ray_ser.records import SAMPLE_RATE, Segment, Word
from ray_ser.redaction import can_mask, redact
from ray_ser.redaction.masks import MASKS, NAME
from ray_ser.redaction.silence import Span, masked_spans
from ray_ser.reporting.turns import Row
from ray_ser.review.playback import Playback
from ray_ser.review.sound import Sound
from ray_ser.tables.stored_segments import stored_segments


class NotFound(Exception):
    """An address names a call or a turn that the tables do not hold."""


@dataclass(frozen=True)
class StoredCall:
    row: Row
    segments: list[Row]
    language: str | None
    sound: Callable[[], Sound]

    @property
    def is_screened(self) -> bool:
        """Whether there are words in which to find the secrets. If not, any turn may hold one."""
        return can_mask(self.language) and all(turn["words"] is not None for turn in self.segments)

    @functools.cached_property
    def silenced(self) -> list[Span]:
        """Of the mix."""
        return masked_spans(self._heard)

    def turn(self, key: str) -> Row:
        found = next((turn for turn in self.segments if turn_key(turn) == key), None)
        if found is None:
            raise NotFound("This call has no such turn. It may have been scored again; reload the page.")
        return found

    def playback(self, turn: Row | None = None, unmasked: bool = False) -> Playback:
        """The whole call or one turn. `unmasked` opens only a call that could not be screened."""
        sound = self.sound()
        is_open = unmasked and not self.is_screened
        if turn is None:
            return Playback(sound, () if is_open else self.silenced, 0, sound.samples)
        start, stop = (round(turn[edge] * SAMPLE_RATE) for edge in ("start_s", "end_s"))
        silenced = () if is_open else masked_spans(self._heard, turn["channel"])
        return Playback(sound, silenced, start, stop, turn["channel"])

    @functools.cached_property
    def masked(self) -> list[Segment]:
        """For a clip, which may leave this machine."""
        if self.row["stored_text"] == "redacted":
            return self._stored
        # Text that was kept in full, or masked by a release that left names.
        return redact(self._stored, self.language, use_model=False)

    @functools.cached_property
    def _heard(self) -> list[Segment]:
        """Without a model, plain words pass for names. And a name that the page shows is no secret."""
        masks = [word for segment in self._stored for word in segment.words or () if word.text in MASKS]

        def is_stored_mask(word: Word) -> bool:
            return any(word.start_s <= mask.end_s and mask.start_s <= word.end_s for mask in masks)

        def heard(word: Word) -> Word:
            return replace(word, text="") if word.text == NAME and not is_stored_mask(word) else word

        return [replace(each, words=each.words and tuple(map(heard, each.words))) for each in self.masked]

    @functools.cached_property
    def _stored(self) -> list[Segment]:
        return sorted(stored_segments(self.segments), key=lambda segment: segment.start_s)


def turn_key(turn: Row) -> str:
    return f"{turn['channel']}-{round(turn['start_s'] * 1000)}"
