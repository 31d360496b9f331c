"""The second half of step 3: the words join the verdict on the voice."""

from collections.abc import Sequence
from dataclasses import replace

from ray_ser.conversation.mood import dissatisfaction
from ray_ser.features.feature_settings import SENTENCE_ENCODER, FeatureSettings
from ray_ser.models.fusion import fuse, tempered
from ray_ser.models.model import EmotionModel, starter_words
from ray_ser.models.words import Reading, WordsModel, ends_sentence
from ray_ser.records import Segment, Word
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
    texts = [(one.words or ()) if one.verdict and one.kind == "speech" else () for one in segments]
    read = words.read(_mended(segments, texts)) if words and language in (None, "en") else []
    readings = {row: reading for row, reading in enumerate(read) if reading}
    for speaker in {segments[row].speaker for row in readings}:
        rows = [row for row in readings if segments[row].speaker == speaker]
        for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
            # Nobody is delighted between two complaints.
            if COMPLAINT in readings[before].signals and COMPLAINT in readings[after].signals:
                readings[row] = readings[row].as_sarcasm()
    return [_weighed(one, readings.get(row), keep_verdicts) for row, one in enumerate(segments)]


def _mended(segments: Sequence[Segment], texts: Sequence[tuple[Word, ...]]) -> list[tuple[Word, ...]]:
    """A sentence that a pause has cut is read whole, and counts once: for its longer part."""
    mended = list(texts)
    unfinished: dict[int, int] = {}
    for row in (row for row, text in enumerate(texts) if text):
        before = unfinished.pop(segments[row].speaker, None)
        if before is not None and segments[row].start_s - segments[before].end_s <= HESITATION_S:
            longer, shorter = (before, row) if len(texts[before]) > len(texts[row]) else (row, before)
            mended[longer], mended[shorter] = texts[before] + texts[row], ()
        # Only pairs are joined, since some transcribers never end a sentence.
        elif not ends_sentence(texts[row][-1]):
            unfinished[segments[row].speaker] = row
    return mended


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
    )
