"""The report's size and time on a generated archive, beside the time to read its segments with pandas.

python benchmarks/report.py [--segments N] [--per-call N] [--keep FOLDER]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.conversation.metrics import measure
from ray_ser.records import AudioInfo, Segment, Verdict, Word
from ray_ser.tables.schemas import METRICS, table_schemas

CALLS_PER_FILE = 16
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


def generate_call(number: int, length: int, rng: np.random.Generator) -> tuple[dict, list[dict]]:
    day, queue = int(rng.integers(30)), list(QUEUES)[rng.integers(len(QUEUES))]
    incident = 3 if day in (17, 18, 19) else 1
    flare = int(rng.integers(length)) if rng.random() < QUEUES[queue] * incident else -length
    segments, clock = [], 0.0
    for index in range(length):
        start = clock + rng.exponential(0.7)
        clock = start + rng.uniform(1, 7)
        emotion = LABELS[rng.choice(len(LABELS), p=UPSET if 0 <= index - flare < length / 3 else CALM)]
        confidence = rng.uniform(0.4, 0.95)
        odds = {label: confidence if label == emotion else (1 - confidence) / 6 for label in LABELS}
        lines = LINES[emotion if index % 2 else "agent"]
        words = tuple(
            Word(text, start, clock, confidence) for text in lines[rng.integers(len(lines))].split()
        )
        if index % 2:
            verdict = Verdict(emotion, confidence, odds, {})
            segments.append(Segment(0, "customer", start, clock, words=words, verdict=verdict))
        else:
            segments.append(Segment(1, "agent", start, clock, words=words, speaker=1))
    info = AudioInfo(clock + 1, 2, 8000, "pcm_mulaw", (0, 1))
    metrics = measure(segments, info)
    shared = {
        "recording_id": f"{number:032x}",
        "source": f"s3://calls/call-{number:06}.wav",
        "model_id": "generated",
    }
    recording = shared | vars(info) | {name: getattr(metrics, name) for name in METRICS}
    recording["recorded_at"] = pd.Timestamp("2026-06-01", tz="UTC") + pd.Timedelta(
        days=day, minutes=rng.integers(480, 1080)
    )
    recording |= {"queue": queue, "site": SITES[rng.integers(len(SITES))]}
    rows = [
        shared
        | vars(s)
        | (vars(s.verdict) if s.verdict else {})
        | {"text": s.text, "words": list(map(vars, s.words))}
        for s in segments
    ]
    return recording, rows


def generate(output: Path, segments: int, per_call: int) -> None:
    rng, calls = np.random.default_rng(0), segments // per_call
    schema = table_schemas(LABELS, ["queue", "site"])
    for first in range(0, calls, CALLS_PER_FILE):
        made = [generate_call(n, per_call, rng) for n in range(first, min(calls, first + CALLS_PER_FILE))]
        tables = {"recordings": [call for call, _ in made], "segments": [s for _, rows in made for s in rows]}
        if first % (10 * CALLS_PER_FILE) == 0:
            error = {"stage": "decode", "code": "empty", "message": "the file is empty", "retryable": False}
            tables["errors"] = [error | {"source": f"s3://calls/broken-{first}.wav"}]
        for name, rows in tables.items():
            (output / name).mkdir(parents=True, exist_ok=True)
            table = pa.Table.from_pylist(rows, schema[name])
            pq.write_table(table, output / name / f"part-{first:08}.parquet", compression="zstd")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=1_000_000)
    parser.add_argument("--per-call", type=int, default=50, help="segments in a call")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the tables and the page between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        output = args.keep or Path(scratch)
        if not (output / "segments").exists():
            generate(output, args.segments, args.per_call)
        page = output / "report.html"
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "ray_ser", "report", output, "--out", page], check=True)
        reported = time.perf_counter()
        rows = len(pd.read_parquet(output / "segments"))
        ratio = (reported - started) / (time.perf_counter() - reported)
        print(f"{rows:,} segments: {page.stat().st_size / 1e6:.2f} MB of HTML")
        print(f"{reported - started:.1f} s, {ratio:.2f} times as long as pandas.read_parquet on `segments`")


if __name__ == "__main__":
    main()
