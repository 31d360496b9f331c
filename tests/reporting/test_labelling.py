import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.errors import RaySerError, UsageError
from ray_ser.inputs.listing import list_recordings
from ray_ser.reporting.candidates import choose_segments
from ray_ser.reporting.labelling import export_labels
from ray_ser.storage.filesystem import read_bytes, write_bytes
from ray_ser.tables import reading


def record(path, seconds=60):
    """The left channel's level is its second over 100, so a clip shows where it was cut."""
    left = np.repeat(np.arange(seconds) / 100, 16_000)
    soundfile.write(path, np.stack([left, -left], 1), 16_000)
    return path


def export(archive, tmp_path, **options):
    result = export_labels(archive.location, str(tmp_path / "labels"), **options)
    return result, pd.read_csv(result.sheet, keep_default_na=False)


def starts(archive, count=100):
    return choose_segments(archive.location, count)["start_s"].tolist()


def test_the_filled_sheet_is_training_data(archive, tmp_path):
    turns = [archive.turn(10 * n, 10 * n + 2, confidence=1 - n / 10) for n in range(1, 5)]
    archive.add(record(tmp_path / "call.wav"), *turns)
    result, sheet = export(archive, tmp_path, count=3)
    assert sheet["call_time_s"].tolist() == [40, 30, 20] and set(sheet["label"]) == {""}

    sheet["label"] = ["Angry", "", "sad"]
    sheet.to_csv(result.sheet, index=False, sep=";", decimal=",")
    moved = (tmp_path / "labels").rename(tmp_path / "moved")
    shards = list_example_shards([str(moved / "labels.csv")])
    examples = [example for shard in shards for example in read_examples(shard)]
    found = [(e.label, len(e.waveform), round(float(e.waveform[0]), 2), e.text) for e in examples]
    assert found == [("angry", 32_000, 0.4, None), ("sad", 32_000, 0.2, None)]
    assert len({example.speaker for example in examples}) == 1


def test_unfamiliar_and_uncertain_segments_take_turns(archive):
    turn = archive.turn
    archive.add(
        "/a.wav",
        *(turn(n, n + 1, confidence=0.3 + n / 100) for n in (0, 2, 4)),
        *(turn(n, n + 1, confidence=0.8 + n / 100, unfamiliar=True) for n in (10, 12, 14)),
        turn(20, 20.3, confidence=0.1),
    )
    assert starts(archive, 4) == [0, 10, 2, 12]
    assert starts(archive)[-1] == 20


@pytest.mark.parametrize("frame_rows", [1, 1000])
def test_one_call_cannot_fill_the_sheet(archive, monkeypatch, frame_rows):
    monkeypatch.setattr(reading, "FRAME_ROWS", frame_rows)
    archive.add("/odd.wav", *(archive.turn(n, n + 1, confidence=0.2) for n in range(9)))
    archive.add("/plain.wav", archive.turn(50, 52, confidence=0.9))
    assert starts(archive, 4) == [0, 1, 50, 2]


def test_agents_and_secrets_are_left_out(archive):
    turn = archive.turn
    archive.add(
        "/a.wav",
        turn(0, 2, None, role="agent"),
        turn(3, 5),
        turn(10, 12, text="it is [number]"),
        turn(13, 15, text="and then"),
        turn(20, 22, text=""),
        turn(25, 27),
        turn(50, 52, text="[email]"),
    )
    archive.add("/b.wav", turn(11, 14, text=""))
    assert sorted(starts(archive)) == [3, 11, 25]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1"])
def test_cells_cannot_be_formulas(archive, tmp_path, text):
    archive.add(record(tmp_path / "a;=b.wav"), archive.turn(1, 3, text=text))
    _, sheet = export(archive, tmp_path)
    assert sheet["model_transcript"][0] == "'" + text and sheet["call"][0].endswith("a;'=b.wav")


def test_an_existing_sheet_is_kept(archive, tmp_path):
    archive.add(record(tmp_path / "call.wav"), archive.turn(1, 3))
    result, _ = export(archive, tmp_path)
    Path(result.sheet).write_text("an afternoon's work")
    with pytest.raises(UsageError, match="exists"):
        export(archive, tmp_path)
    assert Path(result.sheet).read_text() == "an afternoon's work"


def test_a_source_that_is_gone_or_changed_costs_only_its_rows(archive, tmp_path):
    sources = [tmp_path / "gone.wav", record(tmp_path / "cut.wav", 30), record(tmp_path / "kept.wav")]
    for source in sources:
        archive.add(source, archive.turn(1, 3, text=None))
    result, sheet = export(archive, tmp_path)
    assert sheet["call"].tolist() == [str(sources[2])] and result.unscreened == 1
    assert set(result.unreadable) == set(map(str, sources[:2]))
    assert len(list((tmp_path / "labels/clips").iterdir())) == 1


def test_nothing_to_export_leaves_no_sheet(archive, tmp_path):
    with pytest.raises(RaySerError, match="no scored segment"):
        export(archive, tmp_path)
    archive.add(tmp_path / "gone.wav", archive.turn(1, 3))
    with pytest.raises(RaySerError, match="gone.wav"):
        export(archive, tmp_path)
    assert not (tmp_path / "labels").exists()


def test_clips_come_from_a_shard_on_s3(s3_archive, s3_bucket, tmp_path):
    with tarfile.open(tmp_path / "calls.tar", "w") as tar:
        tar.add(record(tmp_path / "call.wav"), "march/call.wav")
    write_bytes(f"{s3_bucket}/calls.tar", (tmp_path / "calls.tar").read_bytes())
    (member,) = list_recordings(f"{s3_bucket}/calls.tar")
    s3_archive.add(member.source, s3_archive.turn(7, 8, role="agent"))
    result = export_labels(s3_archive.location, f"{s3_bucket}/labels")
    write_bytes(result.sheet, read_bytes(result.sheet).replace(b'.wav","",', b'.wav","sad",'))
    (example,) = read_examples(*list_example_shards([result.sheet]))
    assert example.waveform == pytest.approx(-0.07, abs=1e-3)
