"""Whether the words of several voices read as a talk between people, or as one person's message."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ray_ser.conversation.turns import ACKNOWLEDGEMENTS
from ray_ser.records import Segment, Word

OPENERS = (ACKNOWLEDGEMENTS - {"ah", "uh", "um"}) | {"hello", "hi", "no", "nope", "well"}
QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")
LATEST_REPLY_S = 2.0
CHANCE_REPLIES = 0.15
"""So many of the changes in one person's talk may look like replies."""
DICTATED = re.compile(r".*\d.*|[B-HJ-Z]\W*|\w([-.]\w)+\W*")
"""A number, a letter or a spelling."""
DICTATED_SHARE = 0.25


def signs_of_one_person(segments: Sequence[Segment]) -> float:
    """-1 if the voices reply to each other, and 1 if they never do. One reply shows nothing.

    It is 2 if they also finish each other's sentences, or for dictation, whose few recurring sounds are
    easily taken for a voice of their own.
    """
    spoken = [(segment, segment.words) for segment in segments if segment.words]
    if not spoken:
        return 0.5  # Nothing else can then undo a wrong split.
    changes = [
        (before[-1].text, after[0].text)
        for (first, before), (second, after) in pairwise(spoken)
        if first.speaker != second.speaker and second.start_s - first.end_s < LATEST_REPLY_S
    ]
    replies = sum(
        end.endswith(QUESTION_MARKS) or start.lower().strip(".,!?") in OPENERS for end, start in changes
    )
    if replies > CHANCE_REPLIES * len(changes):
        return -1 if replies > 1 else 0
    torn = sum(start[:1].islower() and not end.endswith((".", "!")) for end, start in changes)
    return 2 if 3 * torn > len(changes) or _is_dictation([word for _, own in spoken for word in own]) else 1


def _is_dictation(words: Sequence[Word]) -> bool:
    dictated_s = sum(word.end_s - word.start_s for word in words if DICTATED.fullmatch(word.text))
    return dictated_s > DICTATED_SHARE * sum(word.end_s - word.start_s for word in words)
