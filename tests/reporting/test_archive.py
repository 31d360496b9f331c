from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from ray_ser.errors import UsageError
from ray_ser.reporting.archive import Archive
from ray_ser.reporting.filters import Filters, parse_day, parse_where

SAID = {
    "a": "I can't believe it. I will SUE you!",
    "b": "There is an issue with my café's bill",
    "c": "Close the account, my friend: 100% sure",
    "d": "请帮我取消订单",
}


def names(archive, **filters):
    return "".join(sorted(Path(source).stem for source in archive.select(Filters(**filters))["source"]))


@pytest.fixture
def calls(archive):
    turn, late = archive.turn, datetime(2026, 3, 1, 23, 30, tzinfo=UTC)
    angry = turn(0, 20, "angry", SAID["a"])
    archive.add("/x/a.wav", angry, queue="Billing ", reasons=["legal_threat"], day=late, escalation=0.5)
    archive.add(
        "/x/b.wav", turn(0, 20, text=SAID["b"]), turn(21, 22, "angry"), queue="o'x\"; --", language="fr"
    )
    archive.add("/x/c.wav", turn(0, 5, text=SAID["c"]), day=None)
    archive.add("/x/d.wav", turn(0, 5, text=SAID["d"]), turn(6, 7, text=None), queue="loans")
    return Archive(archive.location)


def test_filters(calls):
    assert names(calls) == "abcd"
    assert names(calls, until=date(2026, 3, 1)) == "abd"
    assert names(calls, since=date(2026, 3, 2)) == ""
    assert names(calls, since=date(2026, 3, 2), zone="Europe/Paris") == "a"
    assert names(calls, reasons=["Legal threat"]) == names(calls, escalated=True) == "a"
    assert names(calls, emotions=["angry"]) == "ab"
    assert names(calls, where=[("Queue", "billing"), ("queue", "")]) == "ac"
    assert names(calls, where=[("queue", "o'x\"; --"), ("language", "fr")]) == "b"
    assert names(calls, where=[("queue", "loans"), ("language", "fr")]) == ""


def test_search(calls):
    expected = {
        "sue": "a",
        "CAN’T believe": "a",
        "cafe": "b",
        "account close": "c",
        '"account close"': "",
        '"account my friend"': "c",
        "issue hello": "",
        "取消": "d",
        "b.wav": "b",
        "%": "",
        "'); DROP TABLE turns; --": "",
        "(.*\\\0": "",
    }
    assert {query: names(calls, search=query) for query in expected} == expected


def test_it_follows_the_output(calls, archive):
    assert names(calls, search="sue") == "a" and not calls.refresh()
    archive.add("/x/e.wav", archive.turn(0, 5, text="They sued"))
    for table in ("recordings", "segments"):
        Path(archive.location, table, "part-00000001.parquet").unlink()
    assert calls.refresh()
    assert (names(calls), names(calls, search="sue")) == ("bcde", "e")


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: Filters(zone="Mars/Base"), "not a time zone"),
        (lambda: Filters(zone="../etc"), "not a time zone"),
        (lambda: Filters(date(2026, 3, 2), date(2026, 3, 1)), "before they start"),
        (lambda: parse_day("3/4/2026"), "write it as 2026-03-31"),
        (lambda: parse_where("billing"), "COLUMN=VALUE"),
    ],
)
def test_a_wrong_filter_is_named(wrong, message):
    with pytest.raises(UsageError, match=message):
        wrong()
