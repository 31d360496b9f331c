import tarfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.errors import RaySerError, UsageError
from ray_ser.inputs.listing import list_recordings
from ray_ser.records import Word
from ray_ser.redaction import redact
from ray_ser.reporting.candidates import choose_segments
from ray_ser.reporting.labelling import export_labels
from ray_ser.reporting.screening import Screener
from ray_ser.storage.filesystem import read_bytes, write_bytes
from ray_ser.tables import reading
from ray_ser.tables.labels import erase_labels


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


def test_agents_and_turns_that_are_all_secret_are_left_out(archive):
    turn = archive.turn
    archive.add(
        "/a.wav",
        turn(0, 2, None, role="agent"),
        turn(3, 5),
        turn(10, 12, text="it is [number]"),
        turn(20, 22, text=""),
        turn(25, 27, text="", kind="vocal"),
        turn(50, 52, text="[name] [email]"),
    )
    assert sorted(starts(archive)) == [3, 10, 25]


def spoken(archive, start, text, **more):
    """A word every second."""
    words = tuple(Word(word, start + n, start + n + 1, 1.0) for n, word in enumerate(text.split()))
    return archive.turn(start, start + len(words), words=words, **more)


@pytest.mark.parametrize("card", ["4111 2222", "[number] [number]"])
def test_secrets_are_silenced_and_masked_whatever_the_tables_hold(archive, tmp_path, card):
    archive.add(
        record(tmp_path / "call.wav"),
        spoken(archive, 10, f"my card is {card} and it failed", confidence=0.2),
        spoken(archive, 20, "your name please?", role="agent", emotion=None),
        spoken(archive, 24, "Ann Lee", confidence=0.3),
        spoken(archive, 40, "thank you", confidence=0.4),
    )
    _, sheet = export(archive, tmp_path, count=2)
    assert sheet["model_transcript"].tolist() == ["my card is [number] and it failed", "thank you"]
    clip, rate = soundfile.read(tmp_path / "labels" / sheet["path"][0])
    assert not clip[3 * rate : 5 * rate].any() and clip[: 2 * rate].all() and clip[6 * rate :].all()
    assert len(list((tmp_path / "labels/clips").iterdir())) == 2


def test_a_call_without_stored_text_is_transcribed_again(archive, tmp_path, monkeypatch):
    heard = redact([spoken(archive, 10, "my card is 4111 2222 and it failed")])
    scorer = SimpleNamespace(score_calls=lambda calls: [SimpleNamespace(segments=heard, language="en")])
    monkeypatch.setattr(Screener, "_scorer", scorer)
    archive.add(
        record(tmp_path / "call.wav"), archive.turn(10, 20, text=None), archive.turn(30, 33, text=None)
    )
    _, sheet = export(archive, tmp_path)
    assert sheet["model_transcript"].tolist() == [""]
    clip, rate = soundfile.read(tmp_path / "labels" / sheet["path"][0])
    # The last two seconds, like the second segment, were not heard again and so were not checked.
    assert [bool(clip[second * rate].any()) for second in (1, 3, 4, 7, 9)] == [
        True,
        False,
        False,
        True,
        False,
    ]


def test_a_language_that_cannot_be_masked_gives_no_clip(archive, tmp_path):
    archive.add(
        record(tmp_path / "call.wav"),
        archive.turn(1, 3, text="quattro cinque"),
        language="it",
        roles_from="given",
    )
    with pytest.raises(RaySerError, match="call.wav: secrets cannot be masked in 'it'"):
        export(archive, tmp_path)


def test_forgetting_a_call_erases_its_clips(archive, tmp_path):
    forgotten = archive.add(record(tmp_path / "call.wav"), archive.turn(1, 3))
    export(archive, tmp_path)
    assert erase_labels(archive.location, [forgotten]).labels == 1
    assert not list((tmp_path / "labels/clips").iterdir())


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", " =1"])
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
        archive.add(source, archive.turn(1, 3))
    result, sheet = export(archive, tmp_path)
    assert sheet["call"].tolist() == [str(sources[2])]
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
