"""How many dictated names, numbers and addresses stay legible, and what else masking costs on real calls.

python benchmarks/redaction_dictation.py DATA [--keep FOLDER] [--show]

DATA holds `dictation/`, `calls/`, `call_turns.jsonl` and `support_chats/`.
Each clip follows a spoken question that asks for it.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from in_memory import decode_bytes
from redaction import Recorded, cached, synthesise, transcribe
from redaction_script import SMALL, TENS, Turn

from ray_ser.config import ScoreOptions
from ray_ser.records import SAMPLE_RATE, Segment, Word
from ray_ser.redaction import MASKS, NER_MODEL, redact
from ray_ser.redaction.ner import load_tagger
from ray_ser.scoring.scorer import Scorer

QUESTIONS = {
    "name": [
        "Can I have your full name, please?",
        "Who am I speaking with today?",
        "And the name on the account?",
        "Please spell your first and last name for me.",
    ],
    "number": [
        "What is your phone number?",
        "Could you read me the account number?",
        "I will need your customer number.",
        "What is the best number to reach you on?",
    ],
    "address": [
        "What is your home address?",
        "Where should we send it?",
        "Please confirm your street address for me.",
        "And where do you live?",
    ],
}
ALIKE = 0.7
"""How much of a word's spelling must be left for it to count as legible."""
_PLAIN = {"street", "road", "lane", "drive", "avenue", "court", "boulevard"}


def recordings(clips: pd.DataFrame) -> Iterator[Recorded]:
    texts = [text for own in QUESTIONS.values() for text in own]
    spoken = dict(zip(texts, synthesise([[Turn(1, text)] for text in texts], seed=0), strict=True))
    for turn, clip in zip(clips.groupby("secret").cumcount(), clips.itertuples(), strict=True):
        question = spoken[QUESTIONS[clip.secret][turn % 4]]
        audio = decode_bytes(clip.audio["bytes"])
        answer = np.zeros((audio.samples + SAMPLE_RATE // 2, 2), np.float32)
        answer[: audio.samples, 0] = audio.read(0, 0, audio.samples)
        yield replace(question, samples=np.concatenate([question.samples, answer]))


def is_legible(value: str, words: Sequence[str]) -> bool:
    """Whether three digits in a row, or something like one of the value's words, can be read or spelled."""
    text = " ".join(words).lower()
    letters, digits = re.sub(r"[^a-z]", "", text), re.sub(r"\D", "", text)
    parts = [part for part in re.findall(r"[a-z]{3,}", value.lower()) if part not in _PLAIN]
    return any(digits[at : at + 3] in re.sub(r"\D", "", value) for at in range(len(digits) - 2)) or any(
        SequenceMatcher(None, part, letters[at : at + len(part)]).ratio() >= ALIKE
        for part in parts
        for at in range(len(letters))
    )


def tally_dictation(clips: pd.DataFrame, transcripts: Sequence[Sequence[Segment]], show: bool) -> None:
    tuning = sorted(set(clips["speaker"]))[:33:3]
    rows = []
    for clip, segments in zip(clips.itertuples(), transcripts, strict=True):
        one_voice = [replace(segment, channel=0, speaker=0) for segment in segments]
        for form, stored in (
            ("unmasked", segments),
            ("stereo", redact(segments)),
            ("one voice", redact(one_voice)),
            ("no question", redact([replace(s, words=()) if s.channel else s for s in segments])),
        ):
            answers = [new for old, new in zip(segments, stored, strict=True) if old.channel == 0]
            texts = [word.text for segment in answers for word in segment.words or ()]
            left = [text for text in texts if text not in MASKS]
            rows.append(
                {
                    "speakers": "tuning" if clip.speaker in tuning else "held out",
                    "form": form,
                    "secret": clip.secret,
                    "clips": 1,
                    "legible": is_legible(clip.value, left),
                    "any word left": bool(left),
                    "another mask": bool(set(texts) - set(left) - {f"[{clip.secret}]"}),
                }
            )
            if (
                show
                and form in ("stereo", "one voice")
                and clip.speaker in tuning
                and (left or rows[-1]["another mask"])
            ):
                print(clip.speaker, form, clip.value, "->", *(segment.text for segment in stored))
    print(pd.DataFrame(rows).groupby(["speakers", "form", "secret"]).sum().to_string())


def secret_words(turns: pd.DataFrame) -> set[str]:
    """The names and the address in a call's reference transcript."""
    said = " ".join(turns.sort_values(["channel", "start_s"])["text"])
    given = re.findall(r"name is (\w+ (?!how|and|i\b)\w+|\w+)|address is (.*?) zip", said)
    words = {word for groups in given for word in " ".join(groups).split() if len(word) > 1}
    return words - {"and", "that's", "in", "the"}


def tally_calls(data: Path, mono: bool, show: bool) -> None:
    """A word is secret if it is a masked number, or part of a name or an address in the reference."""
    turns = pd.read_json(data / "call_turns.jsonl", lines=True)
    scorer = Scorer(options=ScoreOptions(transcripts="full"))
    load_tagger(NER_MODEL)
    counts, seconds = Counter[tuple[bool, bool]](), Counter[str]()
    for name, own in turns.groupby("file"):
        samples, rate = soundfile.read(data / "calls" / name, dtype="float32")
        begun = time.process_time()
        segments = scorer.score(samples.sum(1) if mono else samples.T, rate).segments
        scored = time.process_time()
        stored = redact(segments)
        seconds.update(scoring=scored - begun, masking=time.process_time() - scored)
        secrets = secret_words(own)
        for old, new in zip(segments, stored, strict=True):
            for word in old.words or ():
                text, is_masked = word.text.lower().strip(".,?!"), word not in new.words
                is_secret = text in secrets or (is_masked and (text[:1].isdecimal() or text in SMALL + TENS))
                counts[is_secret, is_masked] += 1
                if show and is_secret != is_masked:
                    print(name, word.text, "in", old.text, "->", new.text)
    print(f"\nCalls in {'mono' if mono else 'stereo'}")
    for kind, is_secret in (("secret", True), ("other", False)):
        masked = counts[is_secret, True]
        print(f"{masked} of {masked + counts[is_secret, False]} {kind} words masked")
    print(f"Masking adds {seconds['masking'] / seconds['scoring']:.1%} to the CPU time of scoring")


def tally_chats(data: Path) -> None:
    """Their makers took the personal details out, so nearly every word that is masked is one too many."""
    chats = pd.read_parquet(data / "support_chats")
    for language, column in (("en", "text"), ("de", "original")):
        total = kept = 0
        for _, chat in chats.groupby("chat"):
            segments, clock = [], 0.0
            for role, text in zip(
                chat["role"], chat[column].str.replace(r"#\w+#", "", regex=True), strict=True
            ):
                words = [
                    Word(word, clock + n / 3, clock + (n + 1) / 3, 1) for n, word in enumerate(text.split())
                ]
                end_s = clock + len(words) / 3
                segments.append(Segment(int(role == "agent"), role, clock, end_s, words=tuple(words)))
                clock = end_s + 1
            total += sum(len(segment.words) for segment in segments)
            kept += sum(word.text not in MASKS for new in redact(segments, language) for word in new.words)
        print(f"Chats in {language}: {total - kept} of {total} words masked, {1 - kept / total:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps transcripts between runs")
    parser.add_argument(
        "--show", action="store_true", help="print each mistake, but none on a held-out speaker"
    )
    args = parser.parse_args()
    clips = pd.read_parquet(args.data / "dictation")

    def hear() -> Iterator[Sequence[Segment]]:
        yield from transcribe(list(recordings(clips)))

    tally_dictation(clips, cached(args.keep and args.keep / "dictation.transcripts", hear()), args.show)
    for mono in (False, True):
        tally_calls(args.data, mono, args.show)
    tally_chats(args.data)


if __name__ == "__main__":
    main()
