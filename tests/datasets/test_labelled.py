import json
import pickle
from datetime import time

import pytest

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.errors import UsageError
from tests.audio.sounds import pitch, wav
from tests.trees import parquet, put, tar, workbook, zipped

LOW, HIGH = wav(400), wav(900)


def examples(*data):
    shards = pickle.loads(pickle.dumps(list_example_shards(list(map(str, data)))))
    return [example for shard in shards for example in read_examples(shard)]


def test_parquet_shards_on_s3(s3_bucket):
    rows = [
        {"audio": {"bytes": data, "path": None}, "label": label, "speaker": "s1", "kind": "vocal", "fold": 0}
        for data, label in [(LOW, 1), (LOW, -1), (HIGH, 0)]
    ]
    names = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["Sad", "Happy"]}}}})}
    put(s3_bucket, {"part-0.parquet": parquet(rows, names), "README.md": "about"})
    found = [(e.label, pitch(e.waveform), e.speaker, e.kind, e.fold) for e in examples(s3_bucket)]
    assert found == [("happy", 400, "s1", "vocal", "0"), ("sad", 900, "s1", "vocal", "0")]


def test_a_half_filled_sheet_of_turns_and_sentences(tmp_path):
    sheet = """Labelling, week 3
Path;Label;Start s;End s;Channel;Text;Split
call.wav; Angry ;0,5;1,500;right;give it back;dev
gone.wav;;0;1;0;;
call.wav;neutral;0:01;9;0;;
call.wav;neutral;0:01;9;0;;
;happy;;;;thank you;
"""
    put(tmp_path, {"call.wav": wav(400, 900), "sheet.csv": sheet})
    angry, neutral, happy = examples(tmp_path)
    assert (angry.label, angry.text, angry.split) == ("angry", "give it back", "validation")
    assert [(len(e.waveform), pitch(e.waveform)) for e in (angry, neutral)] == [(16000, 900), (16000, 400)]
    assert (happy.waveform, happy.text, angry.name != neutral.name) == (None, "thank you", True)


def test_folders_and_tars_give_labels(tmp_path):
    tree = {"Angry/s1/a.wav": LOW, "test/sad/b.wav": HIGH}
    sidecars = {
        "a.cls": b"3",
        "a.json": b'{"label": "angry"}',
        "a.wav": LOW,
        "b.wav": HIGH,
        "b.cls": b"sad\n",
    }
    put(tmp_path / "tree", tree | {"inventory.csv": "id\n1"})
    put(tmp_path / "tars", {"1.tar": tar(tree), "2.tar": tar(sidecars)})
    shards = list_example_shards([f"{tmp_path}/tree", f"{tmp_path}/tars"])
    assert [[(c.label, c.split) for c in shard.clips] for shard in shards[:2]] == [
        [("angry", None), ("sad", "test")]
    ] * 2
    assert [(e.label, pitch(e.waveform)) for e in read_examples(shards[2])] == [("angry", 400), ("sad", 900)]


@pytest.mark.parametrize(
    ("header", "cells", "seconds"),
    [
        ("start,end", "0.5,1", 0.5),
        ("Start Time,End Time", "0:00.5,0:01", 0.5),
        ("beginTime,stop (s)", "0.5,1", 0.5),
        ("start_ms,end_ms", "500,1000", 0.5),
        ("offset,duration", "1,0.5", 0.5),
        ("onset,offset", "1,1.5", 0.5),
        ("duration", "0.5", 2),
        ("start_time,end_time", "2024-03-15 09:30,2024-03-15 09:31", 2),
        ("start,end", "61,63.1", 2),
        ("start,end", "1,3", 2),
    ],
)
def test_columns_that_give_the_part(tmp_path, header, cells, seconds):
    put(tmp_path, {"a.wav": LOW, "m.csv": f"source,recording,label,{header}\n555,a.wav,sad,{cells}"})
    [example] = examples(tmp_path)
    assert len(example.waveform) == seconds * 16000


def test_a_workbook_that_is_open_in_excel_and_names_a_joined_call(tmp_path):
    rows = [
        ["source", "label", "start", "end", "channel"],
        ["a-in.wav + a-out.wav", "Sad", 0.5, time(0, 2), 1],
    ]
    files = {
        "l.xlsx": workbook(rows, formats={"D2": "h:mm"}),
        "~$l.xlsx": "lock",
        "old.zip": zipped({"x/a.wav": LOW}),
    }
    put(tmp_path, {"a-in.wav": wav(400, seconds=3), "a-out.wav": wav(900, seconds=3)} | files)
    assert [(e.label, len(e.waveform), pitch(e.waveform)) for e in examples(tmp_path)] == [
        ("sad", 24000, 900)
    ]


def test_a_zipped_folder_of_labels(tmp_path):
    put(tmp_path, {"a.zip": zipped({"data/angry/a.wav": LOW, "data/sad/b.wav": HIGH})})
    assert [(e.label, pitch(e.waveform)) for e in examples(tmp_path)] == [("angry", 400), ("sad", 900)]
    put(tmp_path, {"a.zip": zipped({"clips/a.wav": LOW, "labels.csv": "path,label\nclips/a.wav,sad"})})
    with pytest.raises(UsageError, match="seem to be in labels.csv"):
        examples(tmp_path / "a.zip")


def test_shards_are_even_and_their_keys_follow_the_content(tmp_path):
    def write(label):
        put(tmp_path, {"t.csv": "text,label\n" + "hello,neutral\n" * 5001 + f"bye,{label}"})

    write("sad")
    put(tmp_path, {"a.wav": LOW, "a.csv": "path,label\na.wav,sad"})
    before = list_example_shards([str(tmp_path)])
    assert [(s.rows, s.labels) for s in before] == [
        (1, {"sad"}),
        (2501, {"neutral"}),
        (2501, {"neutral", "sad"}),
    ]
    write("happy")
    put(tmp_path, {"a.wav": wav(400, 900)})
    after = list_example_shards([str(tmp_path)])
    assert [old.key == new.key for old, new in zip(before, after, strict=True)] == [False, True, False]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("path,emotion\na.wav,sad", "no `label` column; it has: path, emotion"),
        ("label,speaker\nsad,1", "no `audio`, `path` or `text` column"),
        ("path,label\na.wav,", "no labelled rows"),
        ("path,label\na.wav,sad\ngone.wav,sad", "line 3: .*gone.wav: the file does not exist"),
        ("path,label,start_s,end_s\na.wav,sad,2,1", "line 2: end_s"),
        ("path,label,start_s\na.wav,sad,nope", "start_s is 'nope'"),
        ('path,label,start_s\na.wav,sad,"1,234"', "thousands or decimals"),
        ("path,label,kind\na.wav,sad,song", "kind is 'song'"),
    ],
)
def test_bad_data_fails_when_it_is_listed(tmp_path, sheet, message):
    put(tmp_path, {"a.wav": LOW, "m.csv": sheet})
    with pytest.raises(UsageError, match=message):
        list_example_shards([f"{tmp_path}/m.csv"])


def test_audio_without_labels_is_refused(tmp_path):
    put(tmp_path, {"a.wav": LOW})
    with pytest.raises(UsageError, match="a.wav has no label"):
        list_example_shards([str(tmp_path)])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bad.wav,sad,,", "bad.wav: .*not audio"),
        ("a.wav,sad,5,", "a.wav.*lasts 2.00 s"),
        ("a.wav,sad,,1", "1 channel"),
    ],
)
def test_a_clip_that_cannot_be_read_is_named(tmp_path, row, message):
    put(tmp_path, {"a.wav": LOW, "bad.wav": "not found", "m.csv": f"path,label,start_s,channel\n{row}"})
    with pytest.raises(UsageError, match=message):
        examples(tmp_path / "m.csv")


def test_the_public_shards(corpora):
    shards = list_example_shards([str(corpora / "cremad")])
    assert len({clip.name for shard in shards for clip in shard.clips}) == 6219
    first = next(read_examples(shards[0]))
    assert (first.label, first.speaker) == ("angry", "cremad-1001")
    assert 1 < len(first.waveform) / 16000 < 5


@pytest.mark.parametrize(
    "cell", ["1201.5", "1201,5", "1,201.5", "1.201,5", "1\xa0201,5 s", "20:01.5", "0:20:01,5"]
)
def test_ways_to_write_seconds(tmp_path, cell):
    put(tmp_path, {"a.wav": LOW, "m.csv": f'path,label,start_s\na.wav,sad,"{cell}"'})
    [shard] = list_example_shards([str(tmp_path)])
    assert shard.clips[0].start_s == 1201.5
