from datetime import UTC, datetime

import pytest

from ray_ser.inputs.dates import date_in_path, parse_time


def utc(text):
    return text and datetime.fromisoformat(f"{text}+00:00")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("s3://calls/2024/03/15/a.wav", "2024-03-15T00:00"),
        ("/calls/year=2024/month=3/day=5/a.wav", "2024-03-05T00:00"),
        ("/backup-2025-01-01/dt=2024-03-15/a.wav", "2024-03-15T00:00"),
        ("/2024/03/15/id_20240315T09:30_UTC.wav", "2024-03-15T09:30"),
        ("/in-555-20240315-093005-1710495005.12.wav", "2024-03-15T09:30:05"),
        ("/call_2024-03-15_09-30-05.wav", "2024-03-15T09:30:05"),
        ("/20240315093005.wav", "2024-03-15T09:30:05"),
        ("/2024/03/15/20110203.wav", "2024-03-15T00:00"),
        ("/2024/03/15/1234.wav", "2024-03-15T00:00"),
        ("/2024-13-45/ab20240315cd.wav", None),
        ("/12024031577.wav", None),
    ],
)
def test_date_in_path(path, expected):
    assert date_in_path(path) == utc(expected)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05T12:00:00Z",
        "2024-03-05 07:00-05:00",
        "2024/03/05 12:00 UTC",
        "5.3.2024 12:00",
        "March 5, 2024 12:00 PM",
        "1709640000",
        "1709640000000",
        "45356.5",
        "2024-03-05 07:00 GMT-5",
        "2024-03-05 07:00 GMT -05:00",
        "2024-03-05 14:00 UTC+2",
        "2024-03-05 14:00:00 utc+02",
        "2024-03-05 17:30 (UTC+5:30)",
        "2024-03-05T07:00:00GMT-0500",
        "2024-03-05 07:00 UTC\N{MINUS SIGN}5",
        "2024-03-05 13:00 CET+1",
        "2024-03-05 07:00:00.000 -0500 EST",
        "5 March 2024 7 AM GMT-5",
        "March 5, 2024 7:00 AM -05:00",
        "Tue Mar 05 2024 07:00:00 GMT-0500 (Eastern Standard Time)",
        "Tue Mar 05 07:00:00 GMT-05:00 2024",
        "Tue, 05 Mar 2024 12:00:00 GMT",
        "05-MAR-2024 12:00",
        "2024-03-05 07:00 America/New_York",
        "2024-03-05T13:00+01:00[Europe/Paris]",
        "2024-03-05 07:00 Etc/GMT+5",
    ],
)
def test_ways_to_write_one_time(text):
    assert parse_time(text, None).replace(tzinfo=UTC) == utc("2024-03-05T12:00")


@pytest.mark.parametrize(
    "text",
    ["03/05/2024", "yesterday", "12:00", "March 5", "2024-03-05 12:00 CST", "7", "2024-03-05 12:00 GMT+5.5"],
)
def test_a_time_that_is_not_certain_is_refused(text):
    with pytest.raises(ValueError, match="write it as"):
        parse_time(text, None)
