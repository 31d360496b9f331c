import unicodedata
from datetime import UTC, datetime

import pytest

from ray_ser.errors import UsageError
from ray_ser.inputs.listing import list_recordings
from tests.trees import contents, parquet, put, tar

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


def test_a_row_may_name_a_shards_member(tmp_path):
    put(tmp_path, {"s.tar": tar({"x.wav": b"x", "y.wav": b"y"})})
    listing = listed(tmp_path, "path,queue\ns.tar#y.wav,1\ns.tar#z.wav,2")
    assert contents(listing, tmp_path) == {"s.tar#y.wav": b"y", "s.tar#z.wav": "not_found"}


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


def test_channels_counted_from_one_are_not_guessed(tmp_path):
    listing = listed(tmp_path, "path,customer_channel\na.wav,1\nb.wav,2")
    assert contents(listing, tmp_path) == {"a.wav": "bad_row", "b.wav": "bad_row"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("id,queue\n1,2", "it has: id, queue"),
        ("path\n", "no recordings"),
        ("path,Queue,queue\na.wav,1,2", "more than one column called 'queue'"),
        ('path,note\na.wav,\nb.wav,"open\nc.wav,', "line 3: a quote"),
        ("path\nd/é.wav".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_an_unreadable_manifest_names_the_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        listed(tmp_path, text)
