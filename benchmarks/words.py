"""How well calm complaints and their reasons are found, in sentences that Piper speaks over a telephone line.

python benchmarks/words.py chats|written|reasons|routine [--corpora FOLDER] [--keep FOLDER] [--model MODEL]
"""

import argparse
import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from sklearn.metrics import roc_auc_score

from ray_ser import CallResult, ScoreOptions, Scorer
from ray_ser.audio.augment import coloured_noise
from ray_ser.audio.telephone import LINE_RATE, telephone
from ray_ser.conversation.mood import NEGATIVE, escalation, moments
from ray_ser.features.text import written_words
from ray_ser.models.words_network import OUTPUTS, TOPICS
from ray_ser.records import SAMPLE_RATE, Segment
from ray_ser.rules import COMPLAINT
from ray_ser.training.words.lessons import read_lessons

VOICES = ("john", "ljspeech")
PAUSE_S = 1.0
UNHAPPY, CONTENT = ("disappointment", "frustration", "anger"), ("neutral", "happiness", "empathy")
LINES = {"mu-law": 0.0, "gsm": 0.0, "opus": 0.002, "a-law": 0.006}
"""Codecs, and the level of the noise that is added before each."""


@cache
def load_voice(name: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would report to its maker.
    import onnxruntime
    from piper import PiperVoice

    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    files = [hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json")]
    voice, options = PiperVoice.load(*files), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    voice.session = onnxruntime.InferenceSession(files[0], options)
    return voice


def speak(text: str, name: str, keep: Path) -> np.ndarray:
    path = keep / f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.wav"
    if not path.exists():
        voice = load_voice(name)
        speech = np.concatenate(
            [np.zeros(100), *(chunk.audio_float_array for chunk in voice.synthesize(text))]
        )
        soundfile.write(path, 0.3 * soxr.resample(speech, voice.config.sample_rate, LINE_RATE), LINE_RATE)
    return soxr.resample(soundfile.read(path, dtype="float32")[0], LINE_RATE, SAMPLE_RATE)


def score_spoken(
    scorer: Scorer, texts: Sequence[str], number: int, keep: Path
) -> tuple[CallResult, list[list[Segment]]]:
    """One caller says all the texts. Gives the call, and the segments of each text."""
    pause = int(PAUSE_S / 2 * SAMPLE_RATE)
    turns = [np.pad(speak(text, VOICES[number % len(VOICES)], keep), pause) for text in texts]
    customer = telephone(np.concatenate(turns))
    call = scorer.score(np.stack([customer, np.zeros_like(customer)], 1), SAMPLE_RATE)
    ends = np.cumsum([len(turn) for turn in turns]) / SAMPLE_RATE
    owners = np.searchsorted(ends, [(one.start_s + one.end_s) / 2 for one in call.segments])
    return call, [[call.segments[i] for i in np.flatnonzero(owners == row)] for row in range(len(texts))]


def chats(scorer: Scorer, corpora: Path, keep: Path) -> None:
    _rank(scorer, pd.read_parquet(corpora / "support_chats").query("role == 'customer'"), keep)


def written(scorer: Scorer, corpora: Path, keep: Path) -> None:
    """Designs are chosen on these, so that `chats` and `reasons` stay tests."""
    for file in ("written_chats.txt", "mild_chats.txt"):
        _rank(scorer, _written_chats(file), keep)
    _explain(scorer, "written_reasons.txt", keep)


def _written_chats(file: str) -> pd.DataFrame:
    blocks = Path(__file__).with_name(file).read_text("utf-8").split("\n\n")
    lines = [
        (n, *line.split("\t")) for n, one in enumerate(blocks) for line in one.splitlines() if "\t" in line
    ]
    return pd.DataFrame(lines, columns=["chat", "label", "text"])


def _rank(scorer: Scorer, rows: pd.DataFrame, keep: Path) -> None:
    calls = []
    for number, (_, chat) in enumerate(rows.groupby("chat")):
        call, said = score_spoken(scorer, chat.text.tolist(), number, keep)
        rows.loc[chat.index, "spoken"] = [
            max((s.dissatisfaction or 0 for s in own), default=0) for own in said
        ]
        clear = chain.from_iterable(compress(said, chat.label.isin(UNHAPPY + CONTENT)))
        scores = call.metrics.escalation or 0, escalation(moments(clear))[0] or 0
        calls.append((*scores, chat.label.isin(UNHAPPY).sum()))
    rows = rows[rows.label.isin(UNHAPPY + CONTENT)]
    assert scorer.words
    rows["typed"] = np.nan_to_num(scorer.words.scores(list(map(written_words, rows.text)))[:, 0])
    for name in ("typed", "spoken"):
        print(f"{len(rows)} sentences, {name}: AUC {roc_auc_score(rows.label.isin(UNHAPPY), rows[name]):.3f}")
    whole, without_anxiety, unhappy = map(np.array, zip(*calls, strict=True))
    _rank_chats("Whole", whole, unhappy)
    _rank_chats("Unhappy and content sentences only", without_anxiety, unhappy)


def _rank_chats(title: str, scores: np.ndarray, unhappy: np.ndarray) -> None:
    print(title)
    calm = unhappy == 0
    for least in (1, 2, 3):
        bad = unhappy >= least
        print(
            f"{bad.sum()} chats with {least} or more unhappy sentences against {calm.sum()} with none: "
            f"AUC {roc_auc_score(bad[bad | calm], scores[bad | calm]):.3f}, "
            f"escalated {(scores[bad] >= 0.5).mean():.0%} and {(scores[calm] >= 0.5).mean():.0%}"
        )


def reasons(scorer: Scorer, corpora: Path, keep: Path) -> None:
    _explain(scorer, "reason_test.txt", keep)


def _explain(scorer: Scorer, file: str, keep: Path) -> None:
    lessons = read_lessons(Path(__file__).with_name(file))
    lessons = [lessons[row] for row in np.random.default_rng(0).permutation(len(lessons))]
    texts = [lesson.text for lesson in lessons]
    spoken = [score_spoken(scorer, [text], row // 12, keep)[0].reasons for row, text in enumerate(texts)]
    assert scorer.words
    typed = [
        reading.signals if reading else () for reading in scorer.words.read(list(map(written_words, texts)))
    ]
    targets = np.stack([lesson.target for lesson in lessons])
    print(f"{len(texts)} sentences. Recall / precision, typed and spoken")
    for name in (*TOPICS, COMPLAINT):
        wanted = targets[:, OUTPUTS.index(name) if name in TOPICS else 0]
        # A level of exactly 0.5 marks sentences that may or may not be heard as a complaint.
        right, known = wanted > 0.5, wanted != 0.5
        found = [np.array([name in own for own in each]) & known for each in (typed, spoken)]
        print(
            f"{name:18} {right.sum():4}", *(f"{f[right].mean():6.0%} /{right[f].mean():5.0%}" for f in found)
        )


def routine(scorer: Scorer, corpora: Path, keep: Path) -> None:
    calls = [scorer.score(audio, SAMPLE_RATE) for audio in _bank_calls(corpora)]
    emotions = Counter(one.verdict.emotion for call in calls for one in call.segments if one.verdict)
    escalations = [call.metrics.escalation or 0 for call in calls]
    print(
        f"{len(calls)} calls: {sum(e >= 0.5 for e in escalations)} escalated, highest {max(escalations):.2f}"
    )
    negative = sum(emotions[label] for label in NEGATIVE)
    print(
        f"{emotions.total()} turns: {emotions['angry']} angry, {negative} negative, {emotions['happy']} happy"
    )
    print("Reasons:", dict(Counter(reason for call in calls for reason in call.reasons)))


def _bank_calls(corpora: Path) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for path in sorted((corpora / "calls").glob("*.wav")):
        samples, rate = soundfile.read(path, dtype="float32")
        sides = soxr.resample(samples, rate, SAMPLE_RATE).T
        for codec, noise in LINES.items():
            yield np.stack(
                [telephone(side + noise * coloured_noise(len(side), rng), codec) for side in sides], 1
            )


def main() -> None:
    tests = {test.__name__: test for test in (chats, written, reasons, routine)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="+", choices=tests)
    parser.add_argument("--corpora", type=Path, default=Path("../shared/data"))
    parser.add_argument("--keep", type=Path, default=Path("build/spoken"), help="for the synthesised speech")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    scorer = Scorer(arguments.model, ScoreOptions(customer_channel="left"))
    for name in arguments.tests:
        tests[name](scorer, arguments.corpora, arguments.keep)


if __name__ == "__main__":
    main()
