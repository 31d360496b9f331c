"""In any order of events, a recording's scores go only when new ones replace them, or by `forget`."""

import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from ray_ser.config import ScoreOptions
from ray_ser.inputs.listing import NoRecordings
from ray_ser.tables import open_part
from ray_ser.tables.compaction import compact
from ray_ser.tables.forget import forget
from ray_ser.tables.output import open_output
from tests.archive import CheapScorer, as_a_large_run, killed_after, score_inline, write_call

NAMES = ("a.wav", "b.wav", "c.wav", "d.wav", "e.wav")
PIN = "4532"
NEVER = 10**6

names = st.sampled_from(NAMES)
folders = st.sampled_from(("2024", "latest"))
inputs = st.sampled_from(("calls", "calls.csv", "calls/latest", "calls/2024"))
writes = st.just(NEVER) | st.integers(0, 16)


@dataclass(frozen=True)
class Scores:
    duration_s: float
    """Each version of the audio has its own."""
    model_id: str
    queue: str | None


class Archive(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.out, self.folder = self.root / "out", self.root / "calls/2024"
        self.audio = {}
        """By name, the length of each file that is there, or None if it is broken."""
        self.bad_rows, self.versions = set(), 0
        self.scorer = self.new_scorer("full")
        self.held = {}
        self.may_arrive = set()
        """Names with scores that some run had reason to write."""
        self.may_go, self.is_settled = set(), False
        """The names given to forget, until a command has run to its end."""

    def teardown(self):
        shutil.rmtree(self.root)

    def new_scorer(self, transcripts):
        self.versions += 1
        options = ScoreOptions(transcripts=transcripts)
        return CheapScorer(f"model-{self.versions}", options=options, says=f"my pin is {PIN}")

    @initialize(source=st.sampled_from(("calls", "calls.csv")), part_bytes=st.sampled_from((0, 2000, 10**8)))
    def begin(self, source, part_bytes):
        """Each commit makes a part, or two or three calls fill one, or one holds them all."""
        self.part_bytes = part_bytes
        for name in NAMES[:2]:
            self.edit(name)
        self.score(source, NEVER)

    @rule(name=names)
    def edit(self, name):
        self.versions += 1
        self.audio[name] = self.versions / 8
        write_call(self.folder / name, self.versions, self.audio[name])

    @rule(source=inputs, writes=writes)
    def night(self, source, writes):
        for name in sorted({*NAMES} - {*self.audio})[:1]:
            self.edit(name)
        self.score(source, writes)

    @rule(name=names)
    def delete(self, name):
        (self.folder / name).unlink(missing_ok=True)
        self.audio.pop(name, None)

    @rule(name=names, content=st.sampled_from(("", "not audio")))
    def break_file(self, name, content):
        (self.folder / name).write_text(content)
        self.audio[name] = None

    @rule(name=names)
    def break_or_mend_row(self, name):
        self.bad_rows ^= {name}

    @rule()
    def link_or_unlink(self):
        link = self.root / "calls/latest"
        link.unlink() if link.is_symlink() else link.symlink_to("2024")

    @rule(source=inputs, transcripts=st.sampled_from(("full", "redacted", "none")), writes=writes)
    def rescore(self, source, transcripts, writes):
        self.scorer = self.new_scorer(transcripts)
        self.score(source, writes)

    @rule(source=inputs, writes=writes)
    def score(self, source, writes):
        dates = {name: "3/4/2024 9:30" if name in self.bad_rows else "2024-03-04" for name in NAMES}
        rows = [f"calls/2024/{name},right,{dates[name]},billing" for name in NAMES]
        (self.root / "calls.csv").write_text("\n".join(["path,customer_channel,recorded_at,queue", *rows]))
        bad_rows = self.bad_rows if source == "calls.csv" else set()
        sound = {name for name, seconds in self.audio.items() if seconds} - bad_rows
        self.may_arrive |= {(name, self.audio[name], self.scorer.model_id) for name in sound}
        try:
            with (
                as_a_large_run() if self.versions % 2 else nullcontext(),
                mock.patch.object(open_part, "PART_BYTES", self.part_bytes),
                killed_after(writes) as struck,
            ):
                summary = score_inline(self.root / source, self.out, self.scorer, on_change="rescore")
        except NoRecordings:
            return
        if struck:
            return
        stored = self.stored()
        for name in sound:
            assert (stored[name].duration_s, stored[name].model_id) == (
                self.audio[name],
                self.scorer.model_id,
            )
            assert source != "calls.csv" or stored[name].queue == "billing"
        kept = stored.keys() & ({*self.audio, *bad_rows} - sound)
        assert summary.kept == len(kept) <= summary.failed
        assert not kept or summary.excess_errors()
        self.check_settled(stored)
        self.is_settled = True

    @rule(name=names, folder=folders, writes=writes)
    def forget(self, name, folder, writes):
        path = self.root / "calls" / folder / name
        if path.parent.exists():
            self.may_go.add(name)
            with killed_after(writes) as struck:
                forget(str(self.out), [str(path)])
            if not struck:
                tables = ("segments", "recordings", "errors")
                assert not [row for table in tables for row in self.rows(table) if row["name"] == name]
                self.is_settled = True

    @rule(writes=writes)
    def compact(self, writes):
        """Only while a merge is open may a row be there twice."""
        with killed_after(writes):
            compact(str(self.out))
        assert self.held.keys() - self.may_go <= {row["name"] for row in self.rows("recordings")}
        with open_output(str(self.out)):
            pass

    def rows(self, table):
        rows = [
            row for part in (self.out / table).iterdir() for row in pq.ParquetFile(part).read().to_pylist()
        ]
        return [row | {"name": Path(row["source"]).name} for row in rows]

    def stored(self):
        rows = self.rows("recordings")
        stored = {row["name"]: Scores(row["duration_s"], row["model_id"], row.get("queue")) for row in rows}
        assert len(stored) == len(rows), "a recording is there twice"
        return stored

    def check_settled(self, stored):
        segments, errors = self.rows("segments"), [row["name"] for row in self.rows("errors")]
        assert sorted((row["name"], row["end_s"], row["model_id"]) for row in segments) == sorted(
            2 * [(name, scores.duration_s, scores.model_id) for name, scores in stored.items()]
        )
        assert len({*errors, *stored}) == len(errors) + len(stored)
        for row in segments:
            assert not stored[row["name"]].queue or row["role"] == ("agent", "customer")[row["channel"]]
            assert self.scorer.options.transcripts == "full" or PIN not in str((row["text"], row["words"]))
        assert all(row["recorded_at"].year == 2024 for row in self.rows("recordings") if row.get("queue"))

    @invariant()
    def no_score_is_lost(self):
        stored = self.stored()
        assert stored.keys() <= {row["name"] for row in self.rows("segments")}
        for name, earlier in self.held.items():
            if name not in self.may_go:
                assert name in stored
                assert stored[name].queue or not earlier.queue
        for name, scores in stored.items():
            assert (name, scores.duration_s, scores.model_id) in self.may_arrive
        assert self.part_bytes < 10**8 or len(list((self.out / "recordings").iterdir())) <= 2
        self.held = stored
        if self.is_settled:
            self.may_go, self.is_settled = set(), False


TestArchive = Archive.TestCase
TestArchive.settings = settings(
    max_examples=12, stateful_step_count=20, derandomize=True, deadline=None, database=None
)
