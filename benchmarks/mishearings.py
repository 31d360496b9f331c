"""Finds what Whisper makes of the written lessons over varied lines, for training the words.

python benchmarks/mishearings.py [--keep FOLDER]

Rewrites ray_ser/training/words/mishearings.tsv.
"""

import argparse
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from words import VOICES, speak

from ray_ser.asr.choice import load_transcriber
from ray_ser.asr.transcriber import Transcriber, Utterance
from ray_ser.audio.augment import augment, change_speed
from ray_ser.features.text import spoken_form
from ray_ser.models.words_network import OUTPUTS, TOPICS
from ray_ser.training.words.lessons import written_lessons
from ray_ser.training.words.mishearing import LONGEST, TABLE

LINES = 2
"""Each sentence is heard over this many."""
OTHERS = 7
"""One in so many of the sentences without a signal is spoken. A signal more often hangs on one word."""
NOVEL = 3
"""A sentence is spoken only if one of its words has not been said this often yet."""
UNSEEN = 4
"""Times that each phrase is taken to have been heard right, so that one slip is not a rule."""
Heard = list[tuple[str, float]]


def sentences() -> Iterator[str]:
    said: Counter[str] = Counter()
    for lesson in written_lessons():
        words = spoken_form(lesson.text).split()
        wanted = lesson.target[OUTPUTS.index(TOPICS[0]) :].any() or not _number(lesson.text) % OTHERS
        if wanted and "{" not in lesson.text and min(said[word] for word in words) < NOVEL:
            said.update(words)
            yield lesson.text


def hear(texts: Sequence[str], transcriber: Transcriber, keep: Path) -> Iterator[Heard]:
    rng = np.random.default_rng(0)
    clean = (speak(text, VOICES[_number(text) % len(VOICES)], keep) for text in texts)
    utterances = (Utterance(0, 0, augment(change_speed(one, rng), rng)) for one in clean)
    for words in transcriber.transcribe(utterances):
        yield [(part, word.confidence) for word in words for part in spoken_form(word.text).split()]


def tabulate(texts: Sequence[str], transcripts: Sequence[Heard]) -> Iterator[str]:
    phrases: Counter[str] = Counter()
    slips = defaultdict(list)
    for text, heard in zip(texts, transcripts, strict=True):
        said = spoken_form(text).split()
        spans = ((at, at + size) for size in range(1, LONGEST + 1) for at in range(len(said) - size + 1))
        phrases.update(" ".join(said[start:stop]) for start, stop in spans)
        words, confidences = [word for word, _ in heard], [confidence for _, confidence in heard]
        for kind, start, stop, first, last in SequenceMatcher(None, said, words).get_opcodes():
            if kind == "replace" and max(stop - start, last - first) <= LONGEST:
                slip = " ".join(said[start:stop]), " ".join(words[first:last])
                slips[slip].append(np.mean(confidences[first:last]))
    yield "said\theard\tchance\tconfidence"
    for (phrase, taken), seen in sorted(slips.items()):
        yield f"{phrase}\t{taken}\t{len(seen) / (phrases[phrase] + UNSEEN):.2g}\t{np.mean(seen):.2f}"


def _number(text: str) -> int:
    return zlib.crc32(text.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, default=Path("build/spoken"), help="for the synthesised speech")
    keep = parser.parse_args().keep
    keep.mkdir(parents=True, exist_ok=True)
    transcriber, texts = load_transcriber("whisper", None, "en"), list(sentences()) * LINES
    assert transcriber
    TABLE.write_text("\n".join(tabulate(texts, list(hear(texts, transcriber, keep)))) + "\n", "utf-8")


if __name__ == "__main__":
    main()
