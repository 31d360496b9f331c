"""How much of what is secret gets masked, and how much else, in synthesised telephone speech.

python benchmarks/redaction.py [--phrasing NAME] [--seed N] [--keep FOLDER] [--show]
"""

import argparse
import difflib
import os
import pickle
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import soxr
from redaction_script import PHRASINGS, SMALL, TENS, Turn, exchanges

from ray_ser.config import ScoreOptions
from ray_ser.records import SAMPLE_RATE, Segment
from ray_ser.redaction import redact

VOICES = ("ljspeech", "john")
_LEGIBLE = re.compile(rf"\d|\b({'|'.join([*SMALL, *TENS[2:]])})\b")
Transcripts = Sequence[Sequence[Segment]]


@dataclass(frozen=True)
class Recorded:
    turns: list[Turn]
    spans: list[tuple[float, float]]
    samples: np.ndarray
    """Frames by channels."""


def synthesise(script: Sequence[list[Turn]], seed: int) -> Iterator[Recorded]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report to its maker.
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    onnxruntime.set_seed(seed)
    rng = random.Random(seed)
    files = [f"en/en_US/{name}/medium/en_US-{name}-medium.onnx" for name in VOICES]
    voices = [
        PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file + end) for end in ("", ".json")))
        for file in files
    ]
    for turns in script:
        speakers = rng.sample(voices, 2)
        pace = SynthesisConfig(length_scale=rng.uniform(0.9, 1.2), volume=rng.uniform(0.2, 0.7))
        pieces, spans, clock = [], [], 0.0
        for turn in turns:
            chunks = list(speakers[turn.channel].synthesize(turn.text, pace))
            speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
            speech = soxr.resample(speech, chunks[0].sample_rate, SAMPLE_RATE)
            piece = np.zeros((len(speech) + int(rng.uniform(0.6, 1.2) * SAMPLE_RATE), 2), np.float32)
            piece[-len(speech) :, turn.channel] = speech
            pieces.append(piece)
            clock += len(piece) / SAMPLE_RATE
            spans.append((clock - len(speech) / SAMPLE_RATE, clock))
        yield Recorded(turns, spans, np.concatenate([*pieces, np.zeros((SAMPLE_RATE // 2, 2), np.float32)]))


def transcribe(calls: Sequence[Recorded]) -> Iterator[tuple[Segment, ...]]:
    from ray_ser.audio.arrays import from_array
    from ray_ser.audio.telephone import telephone
    from ray_ser.scoring.call import Call
    from ray_ser.scoring.scorer import Scorer

    scorer = Scorer(options=ScoreOptions(customer_channel="left", transcripts="full"))
    for start in range(0, len(calls), 16):
        lines = [np.stack([telephone(side) for side in call.samples.T]) for call in calls[start : start + 16]]
        for result in scorer.score_calls([Call(from_array(line, SAMPLE_RATE)) for line in lines]):
            yield result.segments


def redact_as_one_call(calls: Sequence[Recorded], transcripts: Transcripts) -> Transcripts:
    """Here a cue reaches into the exchanges that follow it, and masks more of their words."""
    joined, offset = [], 0.0
    for call, segments in zip(calls, transcripts, strict=True):
        for segment in segments:
            words = [
                replace(w, start_s=w.start_s + offset, end_s=w.end_s + offset) for w in segment.words or ()
            ]
            joined.append(replace(segment, words=tuple(words)))
        offset += len(call.samples) / SAMPLE_RATE
    stored = iter(redact(joined))
    return [list(islice(stored, len(segments))) for segments in transcripts]


def heard_turns(
    call: Recorded, segments: Sequence[Segment], stored: Sequence[Segment]
) -> list[list[tuple[str, bool]]]:
    """For each scripted turn, the transcribed words and whether each was masked."""
    heard: list[list[tuple[str, bool]]] = [[] for _ in call.turns]
    for segment, masked in zip(segments, stored, strict=True):
        overlaps = [
            min(end, segment.end_s) - max(start, segment.start_s) if turn.channel == segment.channel else -1e9
            for turn, (start, end) in zip(call.turns, call.spans, strict=True)
        ]
        kept = {(word.text, word.confidence) for word in masked.words or ()}
        heard[int(np.argmax(overlaps))] += [
            (w.text, (w.text, w.confidence) not in kept) for w in segment.words or ()
        ]
    return heard


def secret_span(turn: Turn, words: Sequence[str]) -> range:
    """The transcribed words that are left once the scripted words around the secret are matched."""

    def unlike(scripted: str, heard: Sequence[str]) -> float:
        a, b = (re.sub(r"\W", "", text.lower()) for text in (scripted, "".join(heard)))
        return (len(a) + len(b)) * (1 - difflib.SequenceMatcher(None, a, b).ratio())

    if not turn.secret:
        return range(0)
    # A turn with a secret has no other long number, so one in the transcript always belongs to it.
    figures = [index for index, word in enumerate(words) if re.search(r"(\d\D*){3}|@", word)]
    starts = range(min(figures, default=len(words)) + 1)
    start = min(starts, key=lambda index: unlike(turn.before, words[:index]))
    stops = range(len(words), max(figures, default=start - 1), -1)
    return range(start, min(stops, key=lambda index: unlike(turn.after, words[index:])))


def digits_in(word: str) -> int:
    """A misheard word inside a secret counts as one digit, since a reader might sound it out."""
    return sum(map(str.isdigit, word)) or 1 + any(f"{tens}-" in word.lower() for tens in TENS[2:])


def tally(calls: Sequence[Recorded], transcripts: Transcripts, stored: Transcripts, show: bool) -> None:
    total, masked = Counter[str](), Counter[str]()
    for call, segments, redacted in zip(calls, transcripts, stored, strict=True):
        for turn, heard in zip(call.turns, heard_turns(call, segments, redacted), strict=True):
            span = secret_span(turn, [word for word, _ in heard])
            for index, (word, is_masked) in enumerate(heard):
                if index not in span:
                    counts = {"other words": 1}
                elif turn.kind == "email":
                    counts = {"e-mail words": 1}
                else:
                    legible = ["legible digits"] if _LEGIBLE.search(word.lower()) else []
                    names = ["sensitive digits", f"sensitive digits: {turn.kind}", *legible]
                    counts = dict.fromkeys(names, digits_in(word))
                total.update(counts)
                masked.update(counts if is_masked else {})
            if show and any(is_masked != (index in span) for index, (_, is_masked) in enumerate(heard)):
                print(turn.text, "->", *(f"<{word}>" if is_masked else word for word, is_masked in heard))
    for name in sorted(total):
        print(f"{name:28} {masked[name]:4} of {total[name]:4} masked, {masked[name] / total[name]:6.1%}")


def cached(file: Path | None, items: Iterator) -> list:
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    result = list(items)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(result))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phrasing", choices=list(PHRASINGS), default="held-out")
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3, help="times through the script, with new values")
    parser.add_argument("--keep", type=Path, help="a folder that keeps audio and transcripts between runs")
    parser.add_argument("--show", action="store_true", help="print each turn with a mistake")
    args = parser.parse_args()
    name = f"{args.phrasing}-{args.seed}-{args.rounds}"
    script = list(exchanges(args.phrasing, args.rounds, args.seed))
    calls = cached(args.keep and args.keep / f"{name}.audio", synthesise(script, args.seed))
    transcripts = cached(args.keep and args.keep / f"{name}.transcripts", transcribe(calls))
    print(
        f"{len(calls)} exchanges, {sum(len(call.samples) for call in calls) / SAMPLE_RATE / 60:.1f} minutes"
    )
    print("\nEach as a call of its own")
    tally(calls, transcripts, list(map(redact, transcripts)), args.show)
    print("\nAll as one call")
    tally(calls, transcripts, redact_as_one_call(calls, transcripts), args.show)


if __name__ == "__main__":
    main()
