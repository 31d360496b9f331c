import unicodedata
from datetime import UTC, datetime, time

import pytest

from ray_ser.errors import UsageError
from ray_ser.inputs.listing import list_recordings
from ray_ser.inputs.recording import digest
from tests.trees import contents, parquet, put, tar, workbook, zipped

DAY = datetime(2024, 3, 15, tzinfo=UTC)
SAVED = {
    "clean.csv": "path,customer_channel,call_id,date\nd/é.wav,right,007,2024-03-15\n",
    "excel.CSV": "\ufeffsep=;\r\nPath ;Customer Channel;Call ID;Date;\r\n"
    ";;;;\r\nd\\é.wav; Right ;007;15.03.2024;\r\n",
    "title.csv": 'Audio\nMarch, all queues\n\n"file","customer-channel","call_id","date"\n'
    '"./d/é.wav",1,007,3/15/24\n',
    "tabs.txt": "audio\tcustomer_channel\tcall_id\tdate\rd/é.wav\tR\t007\t45366\r",
    "mac.csv": unicodedata.normalize(
        "NFD", "path,customer_channel,call_id,date\nd/é.wav,right,007,Mar 15 2024"
    ),
    "lines.jsonl": '\n{"path": "d/é.wav", "customer_channel": 1, "call_id": "007", "date": "20240315"}\n',
    "table.parquet": parquet(
        [{"path": "d/é.wav", "customer_channel": 1.0, "call_id": "007", "date": DAY.date()}]
    ),
    "book.xlsx": workbook(
        [["Read me"], ["The calls are on the next sheet."]],
        [
            ["March"],
            [],
            ["Path", "Customer Channel", "Call ID", "Date"],
            [],
            ["d\\é.wav ", 1, 7, datetime(2024, 3, 15)],
        ],
        formats={"C5": "000"},
    ),
    "hub.parquet": parquet(
        [{"audio": {"bytes": None, "path": "d/é.wav"}, "customer_channel": 1, "call_id": "007", "date": DAY}]
    ),
}


def listed(root, text, name="m.csv"):
    put(root, {name: text, "a.wav": b"a", "b.wav": b"b", "c.wav": b"c", "d/é.wav": b"e"})
    return list_recordings(f"{root}/{name}")


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, name):
    listing = listed(tmp_path, SAVED[name], name)
    [recording] = listing
    assert listing.columns == ("call_id", "date")
    assert (recording.source, recording.problem) == (f"{tmp_path}/d/é.wav", None)
    assert (recording.customer_channel, recording.recorded_at, recording.columns["call_id"]) == (
        "right",
        DAY,
        "007",
    )


def test_bad_rows_cost_only_themselves_and_a_file_counts_once(s3_bucket):
    rows = [
        "a.wav,left",
        "gone.wav,",
        "b.wav,middle",
        "d/../a.wav,left",
        ",left",
        "c.wav,,x",
        f"{s3_bucket}/d/é.wav,",
    ]
    recordings = list(listed(s3_bucket, "\n".join(["path,agent_channel", *rows])))
    assert contents(recordings, s3_bucket) == {
        "a.wav": b"a",
        "gone.wav": "not_found",
        "b.wav": "bad_row",
        "m.csv#6": "bad_row",
        "c.wav": "bad_row",
        "d/é.wav": b"e",
    }
    assert recordings[0].customer_channel == "right"
    assert "line 4: agent_channel is 'middle'" in recordings[2].problem.message


def test_a_broken_json_line_costs_only_itself_and_late_keys_are_columns(tmp_path):
    listing = listed(tmp_path, '{"path": "a.wav"}\n{"path": \n{"path": "b.wav", "queue": 7}\n', "m.jsonl")
    assert contents(listing, tmp_path) == {"a.wav": b"a", "m.jsonl#2": "bad_row", "b.wav": b"b"}
    assert [each.columns for each in listing] == [{"queue": None}, {"queue": None}, {"queue": "7"}]


@pytest.mark.parametrize(("name", "pack"), [("s.tar", tar), ("s.zip", zipped)])
def test_a_row_may_name_a_shards_member(tmp_path, name, pack):
    put(tmp_path, {name: pack({"x.wav": b"x", "y.wav": b"y"})})
    listing = listed(tmp_path, f"path,queue\n{name}#y.wav,1\n{name}#z.wav,2")
    assert contents(listing, tmp_path) == {f"{name}#y.wav": b"y", f"{name}#z.wav": "not_found"}


def test_a_corrected_side_is_a_new_version(tmp_path):
    [before] = listed(tmp_path, "path,customer_channel\na.wav,left")
    put(tmp_path, {"m.csv": "path,customer_channel\na.wav,right"})
    [after] = list_recordings(f"{tmp_path}/m.csv")
    assert before.version != after.version


def test_other_rows_settle_the_order_of_day_and_month(tmp_path):
    first, _ = listed(tmp_path, "path,date,time\na.wav,01/02/2024,9:30\nb.wav,25/02/2024,")
    assert first.recorded_at == datetime(2024, 2, 1, 9, 30, tzinfo=UTC)
    [alone] = listed(tmp_path, "path,date\na.wav,01/02/2024")
    assert "day first or month first" in alone.problem.message


@pytest.mark.parametrize("ending", ["", ".0", ",00"])
def test_channels_counted_from_one_are_not_guessed(tmp_path, ending):
    listing = listed(tmp_path, f"path;customer_channel\na.wav;1{ending}\nb.wav;2{ending}\nc.wav;")
    assert contents(listing, tmp_path) == {"a.wav": "bad_row", "b.wav": "bad_row", "c.wav": b"c"}
    listing = listed(tmp_path, f"path;CustomerChannel\na.wav;0{ending}\nb.wav;1{ending}\nc.wav;")
    assert [each.customer_channel for each in listing] == ["left", "right", None]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start_time", "2024-03-15 09:30"),
        ("StartTime", "1710495000"),
        ("Start Time (UTC)", "3/15/2024 9:30 AM"),
        ("calldate", "2024-03-15 09:30:00"),
        ("date,start_time", "2024-03-15,09:30"),
        ("date,start_time", "2024-03-15,2024-03-15T04:30-05:00"),
        ("Start Date,Start Time", "15.03.2024,9:30"),
        ("date,time", "2024-03-15 00:00:00,04:30 GMT-5"),
        ("date,time", "45366,09:30"),
        ("recorded_at,start_time", "2024-03-15 09:30,2020-01-01 01:00"),
    ],
)
def test_columns_that_give_the_time(tmp_path, header, cells):
    [recording] = listed(tmp_path, f"path,{header}\na.wav,{cells}")
    assert (recording.recorded_at, recording.dated) == (DAY.replace(hour=9, minute=30), True)


def test_every_worksheet_of_calls_is_read(tmp_path):
    march, totals = [["path", "queue"], ["a.wav", 1], [None, 2]], [["date", "time"], [DAY.date(), 3]]
    listing = listed(tmp_path, workbook(totals, march, [["site", "path"], [4, "b.wav"], [5]]), "m.xlsx")
    assert listing.columns == ("queue", "site")
    expected = {"a.wav": b"a", "m.xlsx#Sheet2!3": "bad_row", "b.wav": b"b", "m.xlsx#Sheet3!3": "bad_row"}
    assert contents(listing, tmp_path) == expected


def test_a_workbooks_date_and_time_cells(tmp_path):
    [recording] = listed(
        tmp_path, workbook([["path", "date", "time"], ["a.wav", DAY.date(), time(9, 30)]]), "m.xlsx"
    )
    assert recording.recorded_at == DAY.replace(hour=9, minute=30)


@pytest.mark.parametrize("cell", ["12.5", "09:30", "morning"])
def test_a_start_time_without_a_date_is_only_carried(tmp_path, cell):
    [recording] = listed(tmp_path, f"path,start_time\na.wav,{cell}")
    assert (recording.problem, recording.dated, recording.columns) == (None, False, {"start_time": cell})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,recording\n+15551234,a.wav", "a.wav"),
        ("source,recording\n+15551234,gone.wav", "gone.wav"),
        ("url,Aufnahme,recording\nhttp://127.0.0.1:9/ticket,a.wav,yes", "a.wav"),
        ("file_name,recording_path\né.wav,d/é.wav", "d/é.wav"),
        ("path,audio\nMain > Billing,a.wav", "a.wav"),
        ("path,backup\ngone.wav,a.wav", "gone.wav"),
        ("source,recording\nb.wav,a.wav", "b.wav"),
        ("file,recording\nno-extension,a.wav", "no-extension"),
        pytest.param("source,recording\n" + "word " * 999 + ",a.wav", "a.wav", id="a long text"),
    ],
)
def test_the_path_column_is_the_one_that_holds_paths(tmp_path, text, expected):
    put(tmp_path, {"no-extension": b"n"})
    assert [each.source for each in listed(tmp_path, text)] == [f"{tmp_path}/{expected}"]


def test_what_was_read_rightly_before_keeps_its_version(tmp_path):
    [recording] = listed(tmp_path, "path,customer_channel,date,language,role\na.wav,0,2024-03-15,en,Manager")
    carried = [("date", "2024-03-15"), ("language", "en"), ("role", "Manager")]
    assert recording.version == digest(recording.audio_version, "left", "2024-03-15T00:00:00+00:00", carried)


@pytest.mark.parametrize(
    ("column", "cells", "expected", "note"),
    [
        ("role", "Customer agent unknown", ["customer", "agent", None], None),
        ("role", "Agent Supervisor Agent", [None] * 3, "Supervisor"),
        ("role", "Agent Agent2 Agent", [None] * 3, "Agent2"),
        ("language", "es-MX English auto", ["es", "en", None], None),
        ("language", "es Bilingual 7", ["es", None, None], "Bilingual"),
        ("language", "US UK DE", [None] * 3, "country"),
    ],
)
def test_roles_and_languages_are_read_where_the_column_holds_them(tmp_path, column, cells, expected, note):
    rows = [f"{name}.wav,{cell}" for name, cell in zip("abc", cells.split(), strict=True)]
    listing = listed(tmp_path, "\n".join([f"path,{column}", *rows]))
    assert [(getattr(each, column), each.problem) for each in listing] == [
        (value, None) for value in expected
    ]
    assert [note in each for each in listing.notes] == ([True] if note else [])


def test_a_misspelt_role_is_a_bad_row(tmp_path):
    good, bad = listed(tmp_path, "path,role\na.wav,agent\nb.wav,custmer")
    assert (good.role, bad.problem.code) == ("agent", "bad_row")


def test_a_row_pairs_any_two_files(tmp_path):
    rows = ["d/é.wav,a.wav,1", ",b.wav,2", "a.wav,d/é.wav,3", "c.wav,a.wav,4", "c.wav,c.wav,5", ",,6"]
    listing = listed(tmp_path, "\n".join(["Customer File,Agent File,queue", *rows]))
    pair, lone, *bad = listing
    assert pair.replaces == (f"{tmp_path}/d/é.wav", f"{tmp_path}/a.wav")
    assert (pair.customer_channel, pair.columns, listing.columns) == ("left", {"queue": "1"}, ("queue",))
    assert (lone.source, lone.role) == (f"{tmp_path}/b.wav", "agent")
    assert [(each.columns["queue"], each.problem.code) for each in bad] == [(row, "bad_row") for row in "456"]
    [plain] = listed(tmp_path, "left_path,right_path,customer_channel\nb.wav,a.wav,right")
    assert (plain.source, plain.customer_channel) == (f"{tmp_path}/b.wav + a.wav", "right")


def test_rows_for_in_and_out_are_one_call_unless_they_disagree(tmp_path):
    put(tmp_path, {"x-in.wav": b"1", "x-out.wav": b"2"})
    call, _ = sorted(
        listed(tmp_path, "path,role,queue,date\nx-out.wav,customer,Sales,2024-03-15\na.wav,,,\nx-in.wav,,,"),
        key=lambda each: not each.sides,
    )
    [in_folder] = [each for each in list_recordings(str(tmp_path)) if each.sides]
    assert (call.source, call.audio_version) == (in_folder.source, in_folder.version)
    assert (call.customer_channel, call.columns["queue"], call.recorded_at) == ("right", "Sales", DAY)
    for column, one, other in [
        ("call_id", 1, 2),
        ("date", "2024-03-15", "2024-03-16"),
        ("role", "agent", "agent"),
    ]:
        assert len(list(listed(tmp_path, f"path,{column}\nx-in.wav,{one}\nx-out.wav,{other}"))) == 2


@pytest.mark.parametrize(
    "content", [b"", b"path\na.wav", zipped({"a.txt": "a"}), SAVED["book.xlsx"][:999]], ids=len
)
def test_a_damaged_workbook_names_the_cause(tmp_path, content):
    with pytest.raises(UsageError, match="m.xlsx: it is damaged"):
        listed(tmp_path, content, "m.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("id,queue\n1,2", "it has: id, queue"),
        ("rx,tx\na.wav,b.wav", "`customer_path` and `agent_path`; it has: rx, tx"),
        ("path\n", "no recordings"),
        ("path,Queue,queue\na.wav,1,2", "more than one column called 'queue'"),
        ('path,note\na.wav,\nb.wav,"open\nc.wav,', "line 3: a quote"),
        ("path\nd/é.wav".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_an_unreadable_manifest_names_the_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("recorded_at,timezone", "2024-07-15 09:30,America/New_York", "07-15 13:30"),
        ("recorded_at,Time Zone", "2024-01-15 09:30,america/new york", "01-15 14:30"),
        ("date,time,TZ", "2024-07-15,23:30,-05:00", "07-16 04:30"),
        ("date,utc_offset", "45488.5,5.5", "07-15 06:30"),
        ("start_time,timezone", "2024-07-15 09:30,GMT-5", "07-15 14:30"),
        ("recorded_at,timezone", "2024-07-15 09:30,", "07-15 09:30"),
        ("recorded_at,timezone", "2024-07-15T09:30+02:00,CST", "07-15 07:30"),
        ("timestamp,timezone", "1721035800,Asia/Tokyo", "07-15 09:30"),
        ("start_time_utc,timezone", "2024-07-15 09:30,Asia/Tokyo", "07-15 09:30"),
        *(
            ("recorded_at,timezone", f"2024-07-15 09:30,{name}", None)
            for name in ("CST", "-300", "Mars/Olympus", "(UTC-05:00) Eastern Time (US & Canada)")
        ),
    ],
)
def test_a_zone_column_places_a_time_that_has_no_zone(tmp_path, header, cells, expected):
    [recording] = listed(tmp_path, f"path,{header}\na.wav,{cells}")
    if expected:
        assert (recording.problem, f"{recording.recorded_at:%m-%d %H:%M %Z}") == (None, f"{expected} UTC")
    else:
        assert "timezone is" in recording.problem.message
