"""The second half of step 3: the words join the verdict on the voice."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ray_ser.conversation.mood import dissatisfaction
from ray_ser.features.feature_settings import SENTENCE_ENCODER, FeatureSettings
from ray_ser.models.fusion import fuse, tempered
from ray_ser.models.model import EmotionModel, starter_words
from ray_ser.models.words import Reading, WordsModel, ends_sentence
from ray_ser.records import Segment
from ray_ser.rules import COMPLAINT

HESITATION_S = 1.5


def words_for(model: EmotionModel, settings: FeatureSettings) -> WordsModel | None:
    """A model from before there were words borrows the starter's, if that takes no new download."""
    if settings.asr == "none":
        return None
    words = model.words or (starter_words() if settings.text_encoder == SENTENCE_ENCODER else None)
    if words:
        words.load()
    return words


def weigh_words(
    segments: Sequence[Segment], words: WordsModel | None, language: str | None, keep_verdicts: bool = False
) -> list[Segment]:
    """Gives each segment that has a verdict its dissatisfaction and its built-in signals."""
    readings = _read(segments, words) if words and language in (None, "en") else {}
    return [_weighed(one, readings.get(row), keep_verdicts) for row, one in enumerate(segments)]


def _read(segments: Sequence[Segment], words: WordsModel) -> dict[int, Reading]:
    """Each segment alone, and then beside its speaker's turns before and after."""
    texts = [(one.words or ()) if one.verdict and one.kind == "speech" else () for one in segments]
    readings = {row: reading for row, reading in enumerate(words.read(texts)) if reading}
    for speaker in {segments[row].speaker for row in readings}:
        rows = [row for row in readings if segments[row].speaker == speaker]
        cut = [
            (first, second)
            for first, second in pairwise(rows)
            if segments[second].start_s - segments[first].end_s <= HESITATION_S
            and not ends_sentence(texts[first][-1])
        ]
        # The halves may be two sentences after all, so the whole only adds what neither says.
        for (first, second), whole in zip(
            cut, words.read([texts[a] + texts[b] for a, b in cut]), strict=True
        ):
            known = (COMPLAINT, *readings[first].signals, *readings[second].signals)
            added = tuple(name for name in (whole.signals if whole else ()) if name not in known)
            readings[first] = replace(readings[first], signals=readings[first].signals + added)
        # Nobody is delighted between two complaints.
        for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
            if COMPLAINT in readings[before].signals and COMPLAINT in readings[after].signals:
                readings[row] = readings[row].as_sarcasm()
    return readings


def _weighed(segment: Segment, reading: Reading | None, keep_verdict: bool) -> Segment:
    if segment.verdict is None:
        return segment
    voice = segment.verdict.probabilities
    if reading is None:
        return replace(segment, dissatisfaction=dissatisfaction(voice))
    return replace(
        segment,
        verdict=segment.verdict if keep_verdict else fuse(segment.verdict, reading),
        dissatisfaction=dissatisfaction(tempered(voice, reading), reading.dissatisfaction),
        signals=reading.signals,
        grievance=reading.dissatisfaction,
    )
