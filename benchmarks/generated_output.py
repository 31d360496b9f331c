"""An OUTPUT of any size, of made-up calls that no model has scored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.conversation.metrics import measure
from ray_ser.inputs.recording import recording_id
from ray_ser.records import AudioInfo, Segment, Verdict, Word
from ray_ser.storage.conditional import files_at
from ray_ser.tables.parts import Parts
from ray_ser.tables.schemas import METRICS, table_schemas

CALLS_PER_FILE = 200
DIFFERENT_FILES = 5
"""Later files repeat these calls' turns, under other names and dates."""
DAYS = 60
LABELS = ("angry", "disgust", "fear", "happy", "neutral", "sad", "surprise")
CALM = (0.005, 0.005, 0.01, 0.06, 0.88, 0.02, 0.02)
UPSET = (0.55, 0.1, 0.03, 0.0, 0.22, 0.08, 0.02)
QUEUES = {"billing": 0.16, "cards": 0.08, "fraud": 0.22, "loans": 0.05, "new accounts": 0.02}
SITES = ("Austin", "Cork", "Leeds", "Manila", "Toronto")
LINES = {
    "agent": ["Let me look into that for you.", "Can I have the account number?", "I am sorry about that."],
    "neutral": ["I am calling about my last statement.", "Yes, it is [number] [number].", "Okay, go ahead."],
    "angry": ["This is the third time that I have called about this.", "No, I was told it had been fixed."],
    "disgust": ["That is a ridiculous fee."],
    "fear": ["I think someone else is using my card."],
    "happy": ["Oh, that is great, thank you."],
    "sad": ["I just can't pay it this month."],
    "surprise": ["Wait, it went out twice?"],
}
SIGNALS = {
    "angry": ("repeat_contact", "complaint"),
    "disgust": ("refund_or_billing", "complaint"),
    "happy": ("praise",),
}
SCHEMAS = table_schemas(LABELS, ["call_id", "agent", "queue", "site"])
VOCABULARY = [
    "".join(syllables)
    for syllables in np.random.default_rng(0).choice([c + v for c in "bdklmnrst" for v in "aeiou"], (5000, 3))
]
"""Made-up words end each turn, since the same few sentences would flatter a search."""


def generate_call(length: int, rng: np.random.Generator, duration_s: float = 0) -> tuple[dict, list[dict]]:
    queue = list(QUEUES)[rng.integers(len(QUEUES))]
    flare = int(rng.integers(length)) if rng.random() < QUEUES[queue] else -length
    segments, clock = [], 0.0
    while len(segments) < length or clock < duration_s - 20:
        index, start = len(segments), clock + rng.exponential(0.7)
        clock = start + rng.uniform(1, 7)
        emotion = LABELS[rng.choice(len(LABELS), p=UPSET if 0 <= index - flare < length / 3 else CALM)]
        confidence = rng.uniform(0.4, 0.95)
        odds = {label: confidence if label == emotion else (1 - confidence) / 6 for label in LABELS}
        lines = LINES[emotion if index % 2 else "agent"]
        texts = [
            *lines[rng.integers(len(lines))].split(),
            *(VOCABULARY[n] for n in rng.integers(5000, size=3)),
        ]
        edges = np.linspace(start, clock, len(texts) + 1).tolist()
        words = tuple(Word(text, *edges[n : n + 2], confidence) for n, text in enumerate(texts))
        if index % 2:
            judged = {
                "verdict": Verdict(emotion, confidence, odds, {}),
                "dissatisfaction": odds["angry"] + odds["disgust"],
                "signals": SIGNALS.get(emotion, ()),
            }
            segments.append(Segment(0, "customer", start, clock, words=words, **judged))
        else:
            segments.append(Segment(1, "agent", start, clock, words=words, speaker=1))
    info = AudioInfo(duration_s or clock + 1, 2, 8000, "pcm_mulaw", (0, 1))
    metrics = measure(segments, info)
    recording = vars(info) | {name: getattr(metrics, name) for name in METRICS}
    recording |= {f"customer_share_{label}": share for label, share in metrics.customer_share.items()}
    recording |= {"queue": queue, "language": "en", "roles_from": "given", "stored_text": "redacted"}
    recording["reasons"] = sorted({signal for s in segments for signal in s.signals}, reverse=True)
    rows = [
        vars(s) | (vars(s.verdict) if s.verdict else {}) | {"text": s.text, "words": list(map(vars, s.words))}
        for s in segments
    ]
    return recording, rows


def tabulate(calls: list[tuple[dict, list[dict]]]) -> tuple[pa.Table, pa.Table, list[int]]:
    return (
        pa.Table.from_pylist([call for call, _ in calls], SCHEMAS["recordings"]),
        pa.Table.from_pylist([row for _, rows in calls for row in rows], SCHEMAS["segments"]),
        [len(rows) for _, rows in calls],
    )


def write_part(
    output: Path, part: int, sources: list[str], calls: tuple[pa.Table, pa.Table, list[int]]
) -> None:
    rng, (recordings, segments, lengths), count = np.random.default_rng(part), calls, len(sources)
    names = {"recording_id": list(map(recording_id, sources)), "source": sources}
    minutes = 1440 * rng.integers(DAYS, size=count) + rng.integers(480, 1080, size=count)
    columns = names | {
        "recorded_at": pd.Timestamp("2026-06-01", tz="UTC") + pd.to_timedelta(minutes, "min"),
        "call_id": [f"{part}-{n}" for n in range(count)],
        "agent": [f"agent {n:02}" for n in rng.geometric(0.15, size=count)],
        "site": rng.choice(SITES, count),
        "model_id": ["generated"] * count,
    }
    repeated = {name: np.repeat(np.array(values, object), lengths) for name, values in names.items()}
    for name, table, values in (("segments", segments, repeated), ("recordings", recordings, columns)):
        filled = [
            pa.array(values[f.name], f.type) if f.name in values else table[f.name] for f in table.schema
        ]
        Parts(files_at(str(output)), name).create(part, pa.table(filled, schema=table.schema))


def generate(output: Path, calls: int, per_call: int) -> None:
    rng, parts = np.random.default_rng(0), range(1, calls // CALLS_PER_FILE + 1)
    for name, schema in SCHEMAS.items():
        Parts(files_at(str(output)), name).create(0, schema.empty_table())
    made = [
        tabulate([generate_call(per_call, rng) for _ in range(CALLS_PER_FILE)])
        for _ in parts[:DIFFERENT_FILES]
    ]
    for part in parts:
        sources = [f"/calls/call-{part:04}{n:03}.wav" for n in range(CALLS_PER_FILE)]
        write_part(output, part, sources, made[part % len(made)])
    error = {"stage": "decode", "code": "empty", "message": "the file is empty", "retryable": False}
    errors = [error | {"source": f"/calls/broken-{part}.wav"} for part in parts]
    pq.write_table(pa.Table.from_pylist(errors, SCHEMAS["errors"]), output / "errors/part-00000001.parquet")
