"""What stored rows outlast, and what new rows take over from them."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from ray_ser.config import ScoreOptions
from ray_ser.inputs.recording import recording_id
from ray_ser.tables.forget import forget
from tests.archive import (
    CheapScorer,
    as_released,
    assert_same_tables,
    inline_pool,
    killed_after,
    names,
    read_tables,
    score_inline,
    write_call,
)

NEWER = CheapScorer("newer")
MANIFEST = "path,customer_channel,recorded_at,queue\ncalls/a.wav,right,{},Billing\ncalls/b.wav,,,\n"
MARCH = datetime(2024, 3, 4, 9, 30, tzinfo=UTC)


@pytest.fixture
def root(tmp_path):
    for seed, name in enumerate("ab"):
        os.utime(write_call(tmp_path / f"calls/{name}.wav", seed), (10**9, 10**9))
    (tmp_path / "calls.csv").write_text(MANIFEST.format("2024-03-04 09:30"))
    return tmp_path


def score(root, source="calls", *arguments, **run):
    return score_inline(root / source, root / "out", *arguments, **run)


def stored(root, table="recordings"):
    return read_tables(root / "out")[table]


def assert_described(root):
    call, segments = stored(root).iloc[0], stored(root, "segments")[:2]
    assert (call.queue, call.recorded_at, list(segments.role)) == ("Billing", MARCH, ["agent", "customer"])


def test_a_bad_row_keeps_the_scores_fails_the_run_and_is_tried_again(root):
    score(root, "calls.csv")
    before = read_tables(root / "out")
    (root / "calls/a.wav").unlink()
    (root / "calls.csv").write_text(MANIFEST.format("3/4/2024 9:30"))
    for _ in range(2):
        summary = score(root, "calls.csv")
        assert (summary.failed, summary.kept, summary.errors) == (1, 1, {"bad_row": 1})
        assert summary.excess_errors() and "day first or month first" in summary.describe()
        assert_same_tables(root / "out", before)
    (root / "calls.csv").write_text(MANIFEST.format("2024-03-04 09:30"))
    assert not score(root, "calls.csv").excess_errors()


def test_a_file_that_vanishes_during_a_rescore_keeps_its_scores_until_it_is_back(root):
    def vanishing(*arguments):
        (root / "calls/a.wav").rename(root / "a.wav")
        return inline_pool(*arguments)

    score(root)
    assert score(root, "calls", NEWER, vanishing, on_change="rescore").kept == 1
    assert list(stored(root).model_id) == ["cheap", "newer"]
    (root / "a.wav").rename(root / "calls/a.wav")
    assert score(root, "calls", NEWER).scored == 1


@pytest.mark.parametrize("released", [False, True])
def test_what_a_manifest_said_outlasts_a_listing_that_says_less(root, released):
    score(root, "calls.csv")
    if released:
        as_released(root / "out")
    assert score(root).scored == (2 if released else 0)
    assert_described(root)
    assert score(root, "calls", NEWER, on_change="rescore").scored == 2
    assert score(root, "calls.csv", NEWER).scored == (2 if released else 0)
    write_call(root / "calls/a.wav", 5, seconds=3)
    assert score(root, "calls", NEWER).scored == 1
    assert_described(root)
    (root / "sites.csv").write_text("path,site\ncalls/a.wav,Leeds\n")
    score(root, "sites.csv", NEWER)
    assert_described(root)
    (root / "sites.csv").write_text("path,queue,customer_channel\ncalls/a.wav,,left\n")
    score(root, "sites.csv", NEWER)
    assert pd.isna(stored(root).queue[0])
    assert (stored(root).site[0], stored(root, "segments").role[0]) == ("Leeds", "customer")


@pytest.mark.parametrize("released", [False, True])
def test_a_side_from_the_command_line_is_not_handed_down(root, released):
    score(root, "calls", CheapScorer(options=ScoreOptions(customer_channel="left")))
    if released:
        as_released(root / "out")
    write_call(root / "calls/a.wav", 5)
    score(root, "calls", CheapScorer(options=ScoreOptions(customer_channel="right")), on_change="rescore")
    assert list(stored(root, "segments").role) == ["agent", "customer"] * 2


def test_a_copy_keeps_its_date_and_another_call_under_the_name_does_not(root):
    score(root)
    shutil.move(root / "calls", root / "backup")
    shutil.copytree(root / "backup", root / "calls", copy_function=shutil.copy)
    write_call(root / "calls/b.wav", 7, seconds=4)
    assert score(root).scored == 2
    assert [moment.timestamp() == 10**9 for moment in stored(root).recorded_at] == [True, False]


def test_a_manifest_column_from_0_2_0_makes_way_for_a_new_one_of_its_name(root):
    gone = write_call(root / "calls/gone.wav", 8)
    score(root)
    as_released(root / "out")
    for part in (root / "out/recordings").iterdir():
        rows = pq.ParquetFile(part).read()
        for name in ("reasons", "language"):
            rows = rows.append_column(name, pa.array(["old"] * len(rows), pa.string()))
        pq.write_table(rows, part)
    Path(gone).unlink()
    forget(str(root / "out"), [gone])
    assert list(stored(root).language) == ["old", "old"]
    write_call(root / "calls/b.wav", 6)
    write_call(root / "calls/c.wav", 7)
    score(root)
    for name in ("manifest_reasons", "manifest_language"):
        assert list(stored(root)[name].fillna("")) == ["old", "old", ""]
    assert list(stored(root).reasons[2]) == []


@pytest.mark.parametrize("link", ["0-before", "latest"])
def test_links_double_nothing_and_the_real_name_is_stored(root, link):
    write_call(root / "calls/2024/c.wav", 3)
    (root / "calls" / link).symlink_to("2024")
    (root / "calls/alias.wav").symlink_to("b.wav")
    summary = score(root)
    assert (summary.planned, summary.scored) == (3, 3)
    assert list(stored(root).source) == [f"{root}/calls/{name}.wav" for name in ("2024/c", "a", "b")]
    assert (score(root, f"calls/{link}").scored, score(root).already_scored) == (0, 3)
    assert (
        forget(str(root / "out"), [f"{root}/calls/{link}/c.wav", f"{root}/calls/alias.wav"]).recordings == 2
    )
    assert names(stored(root, "segments")) == ["a.wav"]


def test_a_link_that_is_turned_elsewhere_loses_and_doubles_nothing(root):
    write_call(root / "years/2024/broken.wav", 0, seconds=0)
    for year in (2024, 2025):
        write_call(root / f"years/{year}/a.wav", year, seconds=year - 2023)
        (root / "years/latest").unlink(missing_ok=True)
        (root / "years/latest").symlink_to(str(year))
        assert score(root, "years/latest").scored == 1
    assert score(root, "years").scored == 0
    assert sorted(stored(root).duration_s) == [1, 2]
    assert (
        forget(str(root / "out"), [f"{root}/years/2024/{name}.wav" for name in ("a", "broken")]).recordings
        == 2
    )
    assert stored(root, "errors").empty
    assert list(stored(root).duration_s) == [2]


def test_twins_from_an_earlier_run_are_forgotten_together_and_merged(root):
    shutil.copytree(root / "calls", root / "twin")
    write_call(root / "calls/c.wav", 3)
    write_call(root / "twin/c.wav", 4)
    score(root), score(root, "twin")
    shutil.rmtree(root / "twin")
    (root / "twin").symlink_to("calls")
    assert forget(str(root / "out"), [stored(root).recording_id[0]]).recordings == 2
    assert [score(root, f"calls/{name}.wav").scored for name in "bc"] == [0, 1]
    assert list(stored(root).source) == [f"{root}/calls/{name}.wav" for name in "bc"]


def write_side(path, seed):
    samples, rate = soundfile.read(write_call(path, seed))
    soundfile.write(path, samples[:, 0], rate)


def test_a_joined_call_takes_the_place_of_its_files_once_it_is_scored(root):
    pair = [root / f"pair/x-{side}.wav" for side in ("in", "out")]
    for seed, path in enumerate(pair):
        write_side(path, seed)
        score(root, path)
    sound = pair[1].read_bytes()
    pair[1].write_bytes(b"")
    assert score(root, "pair").failed == 1
    assert names(stored(root)) == ["x-in.wav", "x-out.wav"]

    pair[1].write_bytes(sound)
    shutil.copytree(root / "out", root / "before")
    for writes in range(100):
        shutil.rmtree(root / "out")
        shutil.copytree(root / "before", root / "out")
        with killed_after(writes) as struck:
            score(root, "pair")
        assert all(path.name in "".join(names(stored(root))) for path in pair)
        if not struck:
            break
    assert names(stored(root)) == names(stored(root, "segments")) == ["x-in.wav + x-out.wav"]
    assert stored(root, "errors").empty

    pair[1].unlink()
    clip = write_call(root / f"out/labels/clips/{recording_id(str(pair[0]))[:16]}-0-0.wav", 0)
    assert score(root, "pair").already_scored == 1
    assert forget(str(root / "out"), [str(pair[1])]).recordings == 1
    assert stored(root, "segments").empty
    assert not Path(clip).exists()


def test_a_manifests_pairs_outlast_a_listing_of_their_folder(root):
    for seed, name in enumerate(("x-in", "x-out", "y-in", "y-out", "other")):
        write_side(root / f"pair/{name}.wav", seed)
    rows = "pair/x-out.wav,pair/x-in.wav,Sales\npair/y-in.wav,pair/other.wav,Sales\n"
    (root / "pairs.csv").write_text(f"customer_path,agent_path,queue\n{rows}")
    score(root, "pairs.csv")
    assert score(root, "pair").scored == 0
    summary = score(root, "pair", NEWER, on_change="rescore")
    assert (summary.scored, summary.not_rescored_left) == (1, 1)
    assert names(stored(root)) == ["x-out.wav + x-in.wav", "y-in.wav + other.wav"]
    assert list(stored(root).queue) == ["Sales"] * 2
    assert list(stored(root, "segments").role) == ["customer", "agent"] * 2


def test_forget_erases_labels_too(root):
    score(root)
    clips = [root / f"out/labels/clips/{id_[:16]}-0-0.wav" for id_ in stored(root).recording_id]
    for clip in clips:
        write_call(clip, 0)
    sheet = "path,label\n" + "".join(f"clips/{clip.name},sad\n" for clip in clips)
    (root / "out/labels/labels.csv").write_text(sheet)
    assert forget(str(root / "out"), [f"{root}/calls/a.wav"]).labels.labels == 1
    assert [clip.exists() for clip in clips] == [False, True]
