"""Adapts the words model to a site's labelled clips, while it rehearses what it knew."""

from collections.abc import Mapping, Sequence

import numpy as np

from ray_ser.conversation.mood import heat, polarity
from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.features.text import load_tokenizer
from ray_ser.models.words import SAID, WordsModel, encode, passages
from ray_ser.models.words_network import DISSATISFACTION, FEELINGS, OUTPUTS
from ray_ser.records import NEUTRAL, Word
from ray_ser.training.words.lessons import written_lessons
from ray_ser.training.words.speech import Speaker
from ray_ser.training.words.tuning import BATCH_ROWS, Row, tunable, tune, tuned_state

COMPLAINING = {"angry": 0.9, "frustrated": 0.9, "disgust": 0.9, "disappointment": 0.8, "sad": 0.6}
"""The dissatisfaction in words that earn each label without help from the voice."""
NEAREST_FEELING = {"frustrated": "angry", "disgust": "angry", "disappointment": "sad"}
EPOCHS, RATE = 10, 1e-3
REHEARSED = 2
"""Written sentences for each of the site's."""
MOST_TEXTS = 1000
"""In one epoch."""


def teach_words(
    words: WordsModel,
    texts: Sequence[Sequence[Word]],
    labels: Sequence[str],
    voices: Sequence[Mapping[str, float] | None],
) -> WordsModel:
    """`voices` has what the voice alone made of each clip, or None for a row of text alone."""
    rng, tokenizer = np.random.default_rng(0), load_tokenizer(SENTENCE_ENCODER)
    site: list[Row] = []
    misread = False
    for text, label, voice in zip(texts, labels, voices, strict=True):
        parts = list(passages(text))
        scores = words.scores(parts)
        if np.isnan(scores).all() or (wanted := _wanted(label, voice)) is None:
            continue
        # The label is the whole clip's, so the passage that is likeliest to have earned it learns it.
        best = int(
            np.nanargmax(scores[:, OUTPUTS.index("happy" if polarity(label) > 0 else DISSATISFACTION)])
        )
        target = np.array([wanted.get(name, old) for name, old in zip(OUTPUTS, scores[best], strict=True)])
        misread |= bool((abs(target - scores[best]) > SAID / 2).any())
        site.append((encode(tokenizer, parts[best]), parts[best], target.astype(np.float32)))
    if not misread:
        return words

    lessons = written_lessons()
    speaker, epochs = Speaker(lessons, rng), []
    for _ in range(EPOCHS):
        own = [site[row] for row in rng.permutation(len(site))[:MOST_TEXTS]]
        rows = rng.integers(len(lessons), size=max(REHEARSED * len(own), 2 * BATCH_ROWS))
        said = [speaker.say(lessons[row])[0] for row in rows]
        # Its own answers are the targets, so that what an earlier site taught it stays too.
        epochs.append(
            own + [(encode(tokenizer, s), s, t) for s, t in zip(said, words.scores(said), strict=True)]
        )
    state = words.state()
    network = tunable(next(len(state[name]) for name in state if name.endswith(".down")))
    network.load_state_dict(state, strict=False)
    tune(network, epochs, RATE, rng)
    return WordsModel.of(tuned_state(network))


def _wanted(label: str, voice: Mapping[str, float] | None) -> dict[str, float] | None:
    """None where the label says nothing of the words: an account number may be shouted."""
    if label == NEUTRAL:
        return dict.fromkeys((DISSATISFACTION, *FEELINGS), 0.05)
    feeling = "happy" if polarity(label) > 0 else NEAREST_FEELING.get(label, label)
    if feeling not in FEELINGS or (
        voice and (1 - voice[NEUTRAL] if NEUTRAL in voice else heat(voice)) >= SAID
    ):
        return None
    wanted = {**dict.fromkeys(FEELINGS, 0.0), feeling: 0.9}
    return wanted if feeling == "fear" else {**wanted, DISSATISFACTION: COMPLAINING.get(label, 0.0)}
