import io
from datetime import UTC, date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from scipy.stats import binomtest

from ray_ser.errors import UsageError
from ray_ser.reporting.archive import Archive
from ray_ser.reporting.filters import Filters
from ray_ser.reporting.summary import summarise
from ray_ser.reporting.summary_forms import as_csv, as_text, as_xlsx

WEEK = Filters(date(2026, 3, 9), date(2026, 3, 15))


def calls(queue, day, count, escalated, hour=12):
    shared = {"queue": queue, "recorded_at": day and datetime(2026, *day, hour, tzinfo=UTC)}
    shared |= {"customer_talk_s": 30, "agent_talk_s": 10, "silence_s": 15, "interruptions": 2}
    upset = {"escalation": 0.5, "reasons": ["complaint", "cancellation"][: 1 + (queue == "billing")]}
    return [shared | (upset if n < escalated else {"escalation": 0.1}) for n in range(count)]


@pytest.fixture
def filled(archive):
    archive.add_many(calls("billing", (3, 2), 50, 5) + calls("loans", (3, 8), 20, 2, hour=23))
    archive.add_many(calls("billing", (3, 9), 40, 20) + calls("loans", (3, 15), 25, 3))
    archive.add_many(
        calls("=1+1\x1b", (3, 10), 2, 2) + calls(None, (2, 3), 4, 1) + calls("loans", None, 1, 0)
    )
    return Archive(archive.location)


def table(archive, by, filters=None):
    return pd.read_csv(io.BytesIO(as_csv(summarise(archive, filters or Filters(), by))), index_col=by or 0)


def test_a_week_by_queue_beside_the_week_before(filled):
    groups = table(filled, ["queue"], WEEK)
    assert groups.index.tolist() == ["billing", "loans", "'=1+1\x1b"]
    assert groups["rank"].tolist()[:2] == [1, 2] and pd.isna(groups["rank"].iloc[2])
    assert groups["small"].tolist() == [False, False, True]
    billing = groups.loc["billing"]
    assert billing[["calls", "escalated", "previous_calls", "change"]].tolist() == [40, 20, 50, 0.4]
    for _, group in groups.iterrows():
        interval = binomtest(group["escalated"], group["calls"]).proportion_ci(method="wilson")
        assert (group["escalated_low"], group["escalated_high"]) == pytest.approx(interval, abs=1e-4)
    assert billing["top_reasons"] == "cancellation (20), complaint (20)"
    assert billing[["customer_talk_share", "silence_share", "mean_interruptions"]].tolist() == [0.75, 0.25, 2]
    assert billing["change_low"] > 0 > groups.loc["loans", "change_low"]


def test_periods_follow_the_time_zone_and_look_back_past_the_first_day(filled):
    weeks = table(filled, ["week"])
    assert weeks["calls"].to_dict() == {"(no date)": 1, "2026-02-02": 4, "2026-03-02": 70, "2026-03-09": 67}
    assert weeks["previous_calls"].fillna(0).tolist() == [0, 0, 0, 70]
    tokyo = table(filled, ["week", "queue"], Filters(since=WEEK.since, zone="Asia/Tokyo"))
    assert tokyo.loc[("2026-03-09", "loans"), "calls"] == 45
    assert tokyo.loc[("2026-03-09", "billing"), "previous_calls"] == 50
    assert table(filled, ["month"]).loc["2026-03", "previous_calls"] == 4


def test_whole_months_are_compared_with_whole_months(filled):
    march = summarise(filled, Filters(date(2026, 3, 1), date(2026, 3, 31)), [])
    assert march.compared_with == "2026-02-01 to 2026-02-28"
    assert summarise(filled, Filters(date(2026, 3, 9)), []).compared_with == "2026-03-02 to 2026-03-08"


def test_a_call_counts_under_each_of_its_reasons(filled):
    assert table(filled, ["reason"], WEEK)["calls"].to_dict() == {
        "cancellation": 20,
        "complaint": 25,
        "(none)": 42,
    }


def test_a_cell_stays_text_in_a_workbook_and_in_a_terminal(filled):
    summary = summarise(filled, WEEK, ["queue"])
    sheet = openpyxl.load_workbook(io.BytesIO(as_xlsx(summary))).active
    assert (sheet["A4"].value, sheet["A4"].data_type) == ("=1+1\ufffd", "s")
    assert (sheet["D1"].value, sheet["D2"].value, sheet["D2"].number_format) == (
        "escalated_share",
        0.5,
        "0.0%",
    )
    shown = " ".join(as_text(summary, WEEK, 20).split())
    assert "1 billing 40 50.0% 35–65% +40.0* 1:00 75% 25% 2.0 cancellation 20, complaint 20" in shown
    assert "small =1+1\\x1b 2 100.0%" in shown and "against 2026-03-02 to 2026-03-08" in shown


def test_no_calls_and_wrong_columns(archive):
    empty = Archive(archive.location)
    assert table(empty, ["day", "reason"]).empty
    assert as_text(summarise(empty, WEEK, []), WEEK, 20).endswith("there are none.")
    with pytest.raises(UsageError, match="no column 'agent'; choose from day, week, month, reason, queue"):
        summarise(empty, WEEK, ["agent"])
    with pytest.raises(UsageError, match="not by both day and week"):
        summarise(empty, WEEK, ["day", "week"])


def test_an_output_of_an_earlier_release():
    released = Archive(str(Path(__file__).parents[1] / "released/0.2.0/output"))
    assert table(released, ["queue"])["calls"].to_dict() == {"(blank)": 2, "Billing": 1}
    assert table(released, ["reason", "language"], Filters(search="balance"))["calls"].tolist() == [3]
