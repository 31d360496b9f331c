"""Runs over shards: what a rerun reads, and that it decides as if it had read them."""

import gzip
import threading
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from ray_ser.batch import workload
from ray_ser.batch.sources import list_input
from ray_ser.inputs import listing, shard_index, shards, tars
from ray_ser.inputs.fetching import open_recordings
from ray_ser.inputs.listing import list_recordings
from ray_ser.storage import opening
from ray_ser.tables.forget import forget
from tests.archive import RAISES_HZ, CheapScorer, assert_same_tables, read_tables, score_inline, write_call
from tests.trees import parquet, put, tar, zipped

PACKERS = {
    "tar": tar,
    "tgz": lambda files: tar(files, "w:gz"),
    "tar.zst": lambda files: tar(files, "w:zst"),
    "zip": zipped,
    "parquet": lambda files: parquet(
        [{"audio": {"bytes": data, "path": name}, "language": "es"} for name, data in files.items()]
    ),
}


@pytest.fixture
def wav(tmp_path):
    return lambda seed, **more: Path(write_call(tmp_path / "one.wav", seed, 0.2, **more)).read_bytes()


@pytest.fixture
def opened(monkeypatch):
    """The name of each shard as it is opened."""
    found = []

    def noted(open_file, entry, *rest):
        found.append(entry.location.rpartition("/")[2])
        return open_file(entry, *rest)

    for module, name in ((shards, "open_entry"), (shards, "open_to_skim"), (tars, "open_entry")):
        monkeypatch.setattr(module, name, partial(noted, getattr(module, name)))
    return found


@pytest.mark.parametrize("kind", PACKERS)
@pytest.mark.parametrize("named", [False, True])
def test_an_unchanged_shard_is_opened_only_to_score(kind, named, tmp_path, wav, opened):
    calls, out = tmp_path / "2024-03-04", tmp_path / "out"
    shard = f"{calls}/s.{kind}"
    files = {"a.wav": wav(1), "p-in.wav": wav(2), "b.wav": wav(3), "p-out.wav": wav(4), "bad.wav": b"no"}
    put(calls, {f"s.{kind}": PACKERS[kind](files)})
    source = shard if named else calls
    first = score_inline(source, out)
    expected = read_tables(out)
    opened.clear()
    again = score_inline(source, out, start_pool=None)
    assert (again.already_scored, again.already_failed, opened) == (first.scored, first.failed, [])
    assert first.scored + first.failed == 4

    assert score_inline(source, out, CheapScorer("newer"), on_change="rescore").planned == 4
    assert score_inline(source, out, on_change="rescore").planned == 4
    assert forget(str(out), [f"{shard}#a.wav"]).recordings == 1
    assert score_inline(source, out).planned == 1
    assert_same_tables(out, expected)

    put(calls, {f"s.{kind}": PACKERS[kind]({"new.wav": wav(5)} | files)})
    score_inline(source, out)
    score_inline(source, tmp_path / "fresh")
    assert_same_tables(out, read_tables(tmp_path / "fresh"))


def test_the_index_gives_what_the_shards_would(tmp_path, s3_bucket, wav, opened):
    rows = [
        {"audio": wav(1), "customer_channel": side, "role": role, "recorded_at": "2024-03-04T09:30:00.5"}
        for side, role in (("R", None), ("up", None), (None, "agent"))
    ]
    files = {"2024/03/15/é.wav": wav(1), "notes.txt": b"n", "raises.wav": wav(2, rate=RAISES_HZ)}
    put(s3_bucket, {"a.tar": tar(files), "b.zip": zipped(files), "c.parquet": parquet(rows), "d.wav": wav(3)})
    put(s3_bucket, {"other.parquet": parquet([{"emotion": "sad"}])})
    out = f"{s3_bucket}/out"
    score_inline(s3_bucket, out)
    opened.clear()
    indexed, read = list_input(s3_bucket, out), []
    recalled = list(indexed)
    assert not opened
    read += (direct := list_recordings(s3_bucket, exclude=out))
    assert (recalled, indexed.skipped) == (read, direct.skipped)
    assert [repr(each.problem) for each in recalled] == [repr(each.problem) for each in read]
    assert score_inline(s3_bucket, out).failed_again == 2


def test_a_manifest_of_members_opens_only_a_shard_that_it_needs_more_of(tmp_path, wav, opened):
    put(tmp_path, {"s.tar": tar({"a.wav": wav(1)}), "t.tar": tar({"a.wav": wav(2), "odd.bin": wav(3)})})
    put(tmp_path, {"m.csv": "path\ns.tar#a.wav\nt.tar#a.wav\nt.tar#odd.bin"})
    assert score_inline(tmp_path / "m.csv", tmp_path / "out").scored == 3
    opened.clear()
    assert score_inline(tmp_path / "m.csv", tmp_path / "out", start_pool=None).already_scored == 3
    assert opened == ["t.tar"]


@pytest.mark.parametrize(
    ("count", "size", "requests", "share"), [(100, 96_000, 7, 1), (4, 2 * 10**6, 5, 0.05)]
)
def test_listing_a_remote_tar_reads_through_small_members_and_skips_large_ones(
    s3_bucket, monkeypatch, count, size, requests, share
):
    put(s3_bucket, {"s.tar": (data := tar({f"{n}.wav": bytes(size) for n in range(count)}))})
    fetched, fetch = [], opening._RemoteFile._fetch
    monkeypatch.setattr(
        opening._RemoteFile, "_fetch", lambda file, a, b: fetched.append(b - a) or fetch(file, a, b)
    )
    assert [each.size_bytes for each in list_recordings(s3_bucket)] == [size] * count
    assert len(fetched) <= requests and sum(fetched) <= share * len(data)


def test_forget_leaves_no_members_name_under_any_name_of_the_shard(tmp_path, wav):
    put(tmp_path / "calls/2024", {"s.tar": tar({"5551234.wav": wav(1)}), "t.tar": tar({"kept.wav": wav(2)})})
    (tmp_path / "calls/latest").symlink_to("2024")

    def stored():
        return b"".join(gzip.decompress(file.read_bytes()) for file in tmp_path.glob("out/_state/shards/*"))

    assert score_inline(tmp_path / "calls", tmp_path / "out").scored == 2
    assert b"5551234" in stored()
    forget(str(tmp_path / "out"), [read_tables(tmp_path / "out")["recordings"].recording_id[0]])
    assert b"5551234" not in stored() and b"kept" in stored()


def test_damage_to_a_shard_or_to_its_entry_is_not_remembered(tmp_path, wav, opened):
    put(tmp_path / "calls", {"cut.tar": tar({"a.wav": wav(1)})[:7168], "s.tar": tar({"a.wav": wav(1)})})
    score_inline(tmp_path / "calls", tmp_path / "out")
    [entry] = (tmp_path / "out" / shard_index.FOLDER).iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    opened.clear()
    assert [score_inline(tmp_path / "calls", tmp_path / "out").planned for _ in range(2)] == [0, 0]
    assert opened == ["cut.tar", "s.tar", "cut.tar"]


def test_a_worker_goes_through_a_compressed_tar_once(tmp_path, wav, opened, monkeypatch):
    files = {f"{n}.wav": wav(n) for n in range(12)}
    put(tmp_path / "calls", {"s.tgz": tar(files, "w:gz")})
    put(tmp_path / "plain", files)
    monkeypatch.setattr(workload, "LARGEST_SHARD_S", 4)
    rewinds, rewind = [], gzip._GzipReader._rewind
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda self: rewinds.append(self) or rewind(self))
    for name in ("calls", "plain"):
        score_inline(tmp_path / name, tmp_path / f"{name}-out")
    assert (opened, rewinds) == (["s.tgz"] * 2, []), "once to list it, and once for all of the tasks"
    packed, plain = (read_tables(tmp_path / f"{name}-out")["segments"] for name in ("calls", "plain"))
    assert list(packed.text) == list(plain.text)


def test_a_kept_tar_is_not_taken_for_its_next_version(tmp_path):
    with closing(tars.TarReader()) as reader:
        for content in (b"first", b"second" * 99):
            put(tmp_path, {"s.tgz": tar({"a.wav": content}, "w:gz")})
            members = list(list_recordings(str(tmp_path)))
            assert [path.read_bytes() for _, path in open_recordings(members, reader)] == [content]


def test_shards_are_listed_together_and_keep_their_order(tmp_path, monkeypatch):
    put(tmp_path, {f"{n}.tar": tar({"a.wav": b"1"}) for n in range(3)} | {"1.wav": b"1"})
    both, read_contents = threading.Barrier(2), listing.read_contents

    def read(shard):
        if not shard.location.endswith("0.tar"):
            both.wait(60)
        return read_contents(shard)

    monkeypatch.setattr(listing, "read_contents", read)
    found = [Path(each.source).name for each in list_recordings(str(tmp_path))]
    assert found == ["0.tar#a.wav", "1.tar#a.wav", "1.wav", "2.tar#a.wav"]
