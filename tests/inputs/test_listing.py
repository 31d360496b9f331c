import os
import pickle
import tempfile
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ray_ser.errors import UsageError
from ray_ser.inputs.fetching import open_recordings
from ray_ser.inputs.listing import NoRecordings, list_recordings
from ray_ser.storage.filesystem import resolve
from tests.trees import contents, parquet, put, tar, zipped


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("s3_bucket")


def test_a_folder_gives_its_audio_and_counts_the_rest(root):
    audio = {
        "a b.WAV": b"1",
        "#2 100%25.Mp3": b"2",
        "[x]/é?.ulaw": b"3",
        "empty.wav": b"",
        "out2/b.wav": b"4",
    }
    put(root, audio | {"notes.txt": "n", "._a b.WAV": "x", ".snapshot/a.wav": "x", "out/a.wav": "x"})
    listing = list_recordings(f"{root}/", exclude=f"{root}/out")
    assert contents(listing, root) == audio
    assert contents(pickle.loads(pickle.dumps(list(listing))), root) == audio
    assert listing.skipped == 3


def test_globs_and_names_that_look_like_globs(root):
    put(
        root,
        {name: name for name in ["a[1].wav", "a1.wav", "d[1]/b.wav", "d1/c.wav", "d1/e/f.wav", "d1x.mp3"]},
    )
    for pattern, expected in {
        "a[1].wav": ["a[1].wav"],
        "a[12].wav": ["a1.wav"],
        "d[1]": ["d[1]/b.wav"],
        "d[1]/*.wav": ["d[1]/b.wav"],
        "d1": ["d1/c.wav", "d1/e/f.wav"],
        "d?": ["d1/c.wav", "d1/e/f.wav"],
        "*.wav": ["a1.wav", "a[1].wav"],
        "**/f.wav": ["d1/e/f.wav"],
        "d*/*/*.wav": ["d1/e/f.wav"],
    }.items():
        assert [each.source for each in list_recordings(f"{root}/{pattern}")] == [
            f"{root}/{e}" for e in expected
        ]


def test_an_empty_or_missing_input_is_refused_at_once(root):
    put(root, {"notes/a.txt": "n", "calls.ods": "PK"})
    for name, message in {
        "nowhere": "does not exist",
        "notes": "only 1 other",
        "*.wav": "no recordings",
    }.items():
        with pytest.raises(NoRecordings, match=message):
            list_recordings(f"{root}/{name}")
    with pytest.raises(UsageError, match="save it as .xlsx or CSV"):
        list_recordings(f"{root}/calls.ods")


def test_a_missing_bucket_is_named(s3_bucket):
    with pytest.raises(UsageError, match=f"bucket {s3_bucket}-not does not exist"):
        list_recordings(f"{s3_bucket}-not/calls")


def test_the_version_follows_the_content_and_is_the_same_however_it_is_found(root):
    put(root, {"2024/03/15/a.wav": b"1", "list.csv": "path\n2024/03/15/a.wav"})
    [listed], [named], [in_manifest] = (
        list_recordings(root + e) for e in ("", "/2024/03/15/a.wav", "/list.csv")
    )
    assert listed == named == in_manifest
    assert listed.recorded_at == datetime(2024, 3, 15, tzinfo=UTC)
    put(root, {"2024/03/15/a.wav": b"2"})
    [changed] = list_recordings(root)
    assert (changed.recording_id, changed.version != listed.version) == (listed.recording_id, True)


def test_s3_is_listed_page_by_page_and_no_object_is_asked_for(s3_bucket, monkeypatch):
    put(s3_bucket, {f"calls/{number}.wav": b"1" for number in range(7)})
    filesystem, calls = resolve(s3_bucket)[0], []
    call_s3 = filesystem.call_s3
    monkeypatch.setattr(
        filesystem, "call_s3", lambda m, **o: calls.append(m) or call_s3(m, **{"MaxKeys": 3} | o)
    )
    listing = list_recordings(f"{s3_bucket}/calls")
    monkeypatch.setattr(filesystem, "info", lambda path: calls.append("info"))
    assert calls == ["list_objects_v2"] * 2
    assert len(list(listing)) == 7
    assert calls == ["list_objects_v2"] * 4


def test_links_pipes_and_undecodable_names(tmp_path, monkeypatch):
    put(tmp_path, {"a.wav": b"1", os.fsdecode(b"caf\xe9.wav"): b"2"})
    os.utime(tmp_path / "a.wav", (86400, 86400))
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "broken.wav").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.wav")
    monkeypatch.chdir(tmp_path)
    recordings = list(list_recordings("."))
    assert recordings[0].recorded_at == datetime(1970, 1, 2, tzinfo=UTC)
    expected = {"a.wav": b"1", "broken.wav": "not_found", "caf\\xe9.wav": b"2", "pipe.wav": "not_audio"}
    assert contents(recordings, tmp_path) == expected


def test_a_file_that_vanishes_or_is_too_large_costs_only_itself(root):
    put(root, {f"{number}.wav": str(number) for number in range(8)})
    recordings = list(list_recordings(root))
    recordings[2] = replace(recordings[2], size_bytes=2**40)
    resolve(root)[0].rm(recordings[1].source)
    assert list(contents(recordings, root).values()) == [
        b"0",
        "not_found",
        "too_large",
        b"3",
        b"4",
        b"5",
        b"6",
        b"7",
    ]


def test_a_download_has_no_name_on_disk(s3_bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    put(s3_bucket, {"a.wav": b"1"})
    seen = [
        (path.read_bytes(), list(tmp_path.iterdir()))
        for _, path in open_recordings(list(list_recordings(s3_bucket)))
    ]
    assert seen == [(b"1", [])]


@pytest.mark.parametrize(("name", "mode"), [("s.tar", "w"), ("s.TGZ", "w:gz"), ("s.tar.zst", "w:zst")])
def test_tar_members_are_read_in_any_order(root, name, mode):
    long_name = "é" * 120 + ".flac"
    put(root, {name: tar({"./a.wav": b"1", "a.json": b"{}", long_name: b"2", "d/c.ulaw": b"3"}, mode)})
    listing = list_recordings(root)
    expected = {f"{name}#a.wav": b"1", f"{name}#{long_name}": b"2", f"{name}#d/c.ulaw": b"3"}
    assert contents(reversed(list(listing)), root) == expected
    assert listing.skipped == 1


def test_a_zip_is_a_shard_whose_members_keep_their_version_when_it_grows(root):
    files = {"d/": b"", "d\\é.wav": b"1", "b.ulaw": b"2", "notes.txt": b"n", "__MACOSX/._b.ulaw": b"x"}
    put(root, {"s.ZIP": zipped(files)})
    listing = list_recordings(root)
    before = list(listing)
    assert contents(reversed(before), root) == {"s.ZIP#d/é.wav": b"1", "s.ZIP#b.ulaw": b"2"}
    assert listing.skipped == 2
    put(root, {"s.ZIP": zipped({"new.wav": b"0"} | files | {"b.ulaw": b"3"})})
    _, same, changed = list_recordings(f"{root}/s.ZIP")
    assert (same.version == before[0].version, changed.version == before[1].version) == (True, False)


def test_a_damaged_or_locked_member_of_a_zip_costs_only_itself(tmp_path):
    files = {"a.wav": b"first", "b.wav": b"second", "c.wav": b"third", "XX.wav": b"fourth"}
    archive = bytearray(zipped(files, zipfile.ZIP_STORED).replace(b"first", b"FIRST"))
    archive[archive.rindex(b"b.wav") - 38] |= 1
    # As macOS writes a name: in UTF-8, without the flag that says so.
    put(tmp_path, {"s.zip": bytes(archive).replace(b"XX.wav", "é.wav".encode()), "cut.zip": archive[:99]})
    assert contents(list_recordings(str(tmp_path)), tmp_path) == {
        "cut.zip": "corrupt_shard",
        "s.zip#a.wav": "corrupt_shard",
        "s.zip#b.wav": "unsupported",
        "s.zip#c.wav": b"third",
        "s.zip#é.wav": b"fourth",
    }


def test_parquet_rows_without_a_name_or_with_the_same_name_stay_apart(root):
    names = ["a.wav", "a.wav", None, "d.wav", "e.wav"]
    rows = [
        {"audio": {"bytes": b"%d" % row, "path": name}, "customer_channel": "R"}
        for row, name in enumerate(names)
    ]
    put(root, {"s.parquet": parquet(rows), "other.parquet": parquet([{"emotion": "sad"}])})
    listing = list_recordings(root)
    recordings = list(listing)
    assert (listing.skipped, {each.customer_channel for each in recordings}) == (1, {"right"})
    assert recordings == list(list_recordings(f"{root}/s.parquet"))
    expected = {"s.parquet#row-1/a.wav": b"1", "s.parquet#row-2": b"2", "s.parquet#e.wav": b"4"}
    assert contents([recordings[4], *recordings[1:3]], root) == expected


@pytest.mark.parametrize(("length", "more"), [(1024, {}), (1600, {"s.tar#b.wav": "corrupt_shard"})])
def test_a_damaged_shard_is_reported_and_keeps_its_sound_members(tmp_path, length, more):
    put(
        tmp_path,
        {"s.tar": tar({"a.wav": b"1", "b.wav": bytes(999)})[:length], "x.parquet": "no", "y.tar": "no"},
    )
    damaged = dict.fromkeys(["s.tar", "x.parquet", "y.tar"], "corrupt_shard")
    assert contents(list_recordings(str(tmp_path)), tmp_path) == {"s.tar#a.wav": b"1"} | damaged | more


def test_a_shard_that_is_replaced_after_the_listing_is_not_misread(tmp_path):
    put(tmp_path, {"s.tar": tar({"a.wav": b"1"})})
    recordings = list(list_recordings(str(tmp_path)))
    Path(tmp_path / "s.tar").write_bytes(tar({"b.wav": bytes(20_000)}))
    assert contents(recordings, tmp_path) == {"s.tar#a.wav": "changed"}


def test_any_fsspec_url_will_do():
    put("memory://inputs-test", {"a.wav": b"1"})
    assert contents(list_recordings("memory://inputs-test"), "memory://inputs-test") == {"a.wav": b"1"}
