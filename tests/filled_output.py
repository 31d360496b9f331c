"""Tables for the tests of what reads them."""

import io
from dataclasses import asdict, replace
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.conversation.metrics import measure
from ray_ser.inputs.recording import recording_id
from ray_ser.records import AudioInfo, Segment, Verdict, Word
from ray_ser.storage.filesystem import join, write_bytes
from ray_ser.tables.schemas import SHARE_PREFIX, table_schemas


class FilledOutput:
    """An OUTPUT that is filled without a model, one file for each call."""

    def __init__(self, location, carried=("queue",)):
        self.location = str(location)
        self._schemas = table_schemas(["angry", "happy", "neutral"], carried)
        self._files = 0
        self._write(segments=[], recordings=[], errors=[])

    @staticmethod
    def turn(
        start, end, emotion="neutral", text="hello", role="customer", confidence=0.9, unfamiliar=False, **more
    ):
        words = None if text is None else tuple(Word(word, start, end, 1.0) for word in text.split(" "))
        verdict = emotion and Verdict(emotion, confidence, {emotion: confidence}, {}, unfamiliar)
        side = int(role == "agent")
        return replace(Segment(side, role, start, end, words=words, verdict=verdict, speaker=side), **more)

    def add(self, source, *segments, day=datetime(2026, 3, 1, tzinfo=UTC), duration=60.0, **columns):
        info = AudioInfo(duration, 2, 8000, "pcm_s16le", (0, 1))
        shared = {"recording_id": recording_id(str(source)), "source": str(source), "model_id": "test"}
        metrics = measure(segments, info)
        shares = {SHARE_PREFIX + label: share for label, share in metrics.customer_share.items()}
        self._write(
            recordings=[shared | asdict(info) | asdict(metrics) | shares | columns | {"recorded_at": day}],
            segments=[
                shared | asdict(s) | (asdict(s.verdict) if s.verdict else {}) | {"text": s.text}
                for s in segments
            ],
        )
        return shared["recording_id"]

    def add_many(self, calls):
        """Rows of `recordings` alone, in one file."""
        sources = [f"/calls/{self._files}-{number}.wav" for number in range(len(calls))]
        names = ({"recording_id": recording_id(source), "source": source} for source in sources)
        self._write(
            recordings=[name | {"duration_s": 60} | call for name, call in zip(names, calls, strict=True)]
        )

    def fail(self, source, code, message="broken"):
        self._write(
            errors=[
                {"recording_id": recording_id(source), "source": source, "stage": "decode"}
                | {"code": code, "message": message, "retryable": False}
            ]
        )

    def _write(self, **tables):
        for name, rows in tables.items():
            file = io.BytesIO()
            pq.write_table(pa.Table.from_pylist(rows, self._schemas[name]), file)
            write_bytes(join(self.location, name, f"part-{self._files:08}.parquet"), file.getvalue())
        self._files += 1
