import re
from datetime import UTC, date, datetime, timedelta
from html import escape
from pathlib import Path

import pytest

from ray_ser.errors import StorageError, UsageError
from ray_ser.reporting import report
from ray_ser.reporting.filters import Filters
from ray_ser.storage.filesystem import read_bytes

MARCH = datetime(2026, 3, 1, 9, tzinfo=UTC)
MARKUP = "</td></script><img src=x.png><b id=injected>&amp;{{7*7}}"


def page(archive, **options):
    out = f"{archive.location}/report.html"
    report.write_report(archive.location, out, **options)
    return read_bytes(out).decode()


def text(html, section=None):
    if section:
        html = html.split(section)[1].split("</section>")[0]
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", html, flags=re.S).split())


def fill(archive):
    turn = archive.turn
    archive.add("/calls/calm.wav", turn(0, 30), turn(30, 40, "happy"), queue="loans", day=MARCH)
    archive.add(
        "/calls/furious.wav",
        turn(0, 10, None, "How can I help?", "agent"),
        turn(10, 20),
        turn(20, 50, "angry", "Third time calling!", signals=("repeat_contact",), dissatisfaction=0.9),
        queue="billing",
        reasons=["repeat_contact", "no_recording_notice"],
        day=MARCH + timedelta(days=2),
    )
    for name, code in (("a", "empty"), ("b", "corrupt"), ("c", "corrupt")):
        archive.fail(f"/calls/{name}.wav", code)


def test_shows_totals_days_groups_calls_and_errors(archive):
    fill(archive)
    html = page(archive)
    assert "Calls scored 2 Hours of audio 0.03 Negative voice 37.5%" in text(html)
    assert "2026-03-02: calls 0" in html
    assert "2026-03-03: calls 1, escalated 1&#10;angry 75.0%&#10;neutral 25.0%" in html
    assert text(html, "By queue").endswith("billing small 1 75.0% 100.0% loans small 1 0.0% 0.0%")
    calls = text(html, 'id="calls"')
    assert calls.index("furious.wav") < calls.index("calm.wav")
    assert html.index('id="calls"') < html.index('id="reasons"') < html.index('id="trend"')
    assert "queue billing repeat contact no recording notice Third time calling!" in calls
    assert "repeat contact 0:20 Third time calling! no recording notice Source" in calls
    assert "Worst moment 0:20" in calls and "0:20 customer angry 90% Third time calling!" in calls
    assert "0:00 agent How can I help?" in calls
    assert 'd="M333 1H833" style="stroke:#d1342f"' in html
    assert "corrupt · 2 at the decode stage /calls/b.wav: broken empty · 1" in text(html, 'id="errors"')
    assert "Roles are unknown" not in html


def test_filters_choose_the_calls_of_every_part(archive):
    fill(archive)
    shown = text(page(archive, filters=Filters(since=date(2026, 3, 2), zone="Asia/Tokyo")))
    assert "Only calls: from 2026-03-02" in shown and "Calls scored 1 " in shown
    assert "2026-03-03 18:00" in shown and "calm.wav" not in shown and "loans" not in shown
    assert "No call passes the filters" in page(archive, filters=Filters(search="unsaid"))


def test_a_call_is_listed_with_the_quote_of_the_reason_that_was_asked_for(archive):
    said = {"cancellation": "Close it.", "long_wait": "An hour!"}
    turns = [archive.turn(n, n + 1, text=said[name], signals=(name,)) for n, name in enumerate(said)]
    archive.add("/a.wav", *turns, reasons=list(said))
    for reasons, quote in (([], "Close it."), (["long wait"], "An hour!")):
        assert page(archive, filters=Filters(reasons=reasons)).split("<q>")[1].startswith(quote)


def test_each_speaker_of_one_channel_has_a_lane(archive):
    voices = [("customer", 0), ("agent", 1), ("agent", 2)]
    turns = [archive.turn(n, n + 1, role=role, channel=0, speaker=n) for role, n in voices]
    archive.add("/transfer.wav", *turns)
    archive.add("/mono.wav", *(archive.turn(n, n + 1, role="unknown", speaker=n) for n in (0, 1)))
    lanes = re.findall(r'aria-label="When (.*?) speaks', page(archive))
    assert lanes == ["speaker 1", "speaker 2", "customer", "agent 1", "agent 2"]


def test_reads_and_writes_s3(s3_archive):
    fill(s3_archive)
    assert "Third time calling!" in page(s3_archive)


def test_tables_without_rows(archive):
    shown = text(page(archive))
    assert "Calls scored 0" in shown and "No recording failed" in shown and "nan" not in shown


def test_calls_without_voice_date_transcript_or_roles(archive):
    archive.add("/silent.wav")
    archive.add("/mono.wav", archive.turn(0, 5, "bored", None, "unknown"), day=None)
    shown = text(page(archive))
    assert "Roles are unknown in 1 of 2 calls" in shown and "without a date, left out here: 1" in shown
    assert "0:00 voice bored 90%" in shown
    assert not re.search(r"\b(nan|None|NaT)\b", shown)


def test_a_scored_agent_stays_out_of_the_totals(archive):
    archive.add(
        "/a.wav",
        archive.turn(0, 10),
        archive.turn(10, 50, "angry", role="agent"),
        archive.turn(50, 51, "sad", role="agent"),
    )
    assert "Negative voice 0.0%" in text(page(archive))


@pytest.mark.parametrize(("days", "unit"), [(91, "day"), (400, "week"), (2000, "month"), (20000, "year")])
def test_a_long_span_is_shown_by_longer_periods(archive, days, unit):
    for day in (MARCH, MARCH - timedelta(days=days)):
        archive.add(f"/{day}.wav", archive.turn(0, 5), day=day)
    html = page(archive)
    assert f"Emotion by {unit}" in html and html.count(": calls 1") == 2


def test_a_long_call_shows_the_lines_around_its_worst_moment(archive, monkeypatch):
    monkeypatch.setattr(report, "MAX_LINES", 10)
    turns = [
        archive.turn(5 * n, 5 * n + 4, "angry" if n == 300 else "neutral", f"line{n}.") for n in range(500)
    ]
    archive.add("/long.wav", *turns, duration=2500)
    shown = text(page(archive))
    assert re.findall(r"line(\d+)\.", shown) == [str(n) for n in (300, *range(295, 305))]
    assert "The other 490" in shown


def test_a_column_of_identifiers_is_grouped_only_on_request(archive):
    for number in range(33):
        archive.add(f"/{number}.wav", archive.turn(0, 5), queue=f"ticket-{number}")
    assert "ticket-" not in page(archive, calls=1)
    assert "(3 other values) small 3" in text(page(archive, calls=0, by=["queue"]))
    with pytest.raises(UsageError, match="no column 'site'; choose from queue"):
        page(archive, by=["site"])


def test_a_wrong_or_damaged_output_is_named(archive, tmp_path):
    with pytest.raises(UsageError, match="is not an OUTPUT"):
        report.write_report(str(tmp_path / "nowhere"), str(tmp_path / "report.html"))
    Path(archive.location, "segments/part-00000009.parquet").write_text("not Parquet")
    with pytest.raises(StorageError, match="part-00000009"):
        page(archive)


def add_markup(archive):
    archive.add(f"/calls/{MARKUP}.wav", archive.turn(0, 20, MARKUP, f'" {MARKUP}'), queue=f'">{MARKUP}')
    archive.fail(MARKUP, MARKUP, MARKUP)


def test_users_text_is_escaped_and_nothing_is_fetched(archive):
    add_markup(archive)
    html = page(archive)
    assert escape(MARKUP) in html and "default-src 'none'" in html
    assert not re.search(r'<img|<script|<link|<b id|url\(|@import|href="[^#]', html)
