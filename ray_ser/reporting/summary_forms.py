"""A summary as people read it: in a terminal, on a page, or in a spreadsheet."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from rich.cells import cell_len

from ray_ser.records import clock
from ray_ser.reporting.filters import Filters
from ray_ser.reporting.pages import figure
from ray_ser.reporting.sheet_format import csv_bytes
from ray_ser.reporting.summary import Summary
from ray_ser.reporting.turns import in_words, one_line

_PERCENTAGES = ("share", "low", "high", "change")


@dataclass(frozen=True)
class Line:
    """One group."""

    keys: Sequence[str]
    figures: Any
    """Its row of `Summary.groups`, with None for a missing value."""

    @property
    def is_clear_change(self) -> bool:
        return (
            self.figures["change"] is not None
            and self.figures["change_low"] * self.figures["change_high"] > 0
        )

    def cells(self) -> dict[str, str]:
        """The figures as text, by heading."""
        row = self.figures
        return {
            "Calls": figure(row["calls"]),
            "Escalated": figure(row["escalated_share"], ".1%"),
            "95% interval": f"{row['escalated_low'] * 100:.0f}–{row['escalated_high']:.0%}",
            "Change": figure(row["change"] and 100 * row["change"], "+z.1f") + "*" * self.is_clear_change,
            "Length": clock(row["mean_duration_s"]),
            "Customer talk": figure(row["customer_talk_share"], ".0%"),
            "Silence": figure(row["silence_share"], ".0%"),
            "Interruptions": figure(row["mean_interruptions"], ".1f"),
            "Commonest reasons": ", ".join(
                f"{in_words(name)} {count:,}" for name, count in row["top_reasons"]
            ),
        }


def lines(groups: pd.DataFrame) -> Iterator[Line]:
    rows = groups.astype(object).where(groups.notna(), None).to_dict("records")
    return (
        Line(key if isinstance(key, tuple) else (key,), row)
        for key, row in zip(groups.index, rows, strict=True)
    )


def footnotes(summary: Summary, min_calls: int) -> list[str]:
    notes = {
        f"Change is in points of the escalated share, against {summary.compared_with}. "
        "* marks one that is unlikely to be chance.": summary.compared_with,
        "For the change since the period before, give a first day, or group by day, week or month.": (
            not summary.compared_with
        ),
        f"A small group has fewer than {min_calls:,} calls, and is not ranked.": summary.groups[
            "small"
        ].any(),
    }
    return [note for note, applies in notes.items() if applies]


def as_text(summary: Summary, filters: Filters, min_calls: int) -> str:
    heading = ", ".join(["Calls", *filters.describe(), f"days in {filters.zone}"])
    found = list(lines(summary.groups))
    if not found:
        return one_line(f"{heading}: there are none.")
    names = list(summary.groups.index.names)
    table = [["Rank", *names, *found[0].cells()]]
    for line in found:
        rank = "small" if line.figures["small"] else str(line.figures["rank"] or "")
        table.append([rank, *line.keys, *line.cells().values()])
    table = [list(map(one_line, row)) for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    to_left = {*range(1, len(names) + 1), len(widths) - 1}

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - cell_len(cell))
        return cell + gap if index in to_left else gap + cell

    body = ("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in table)
    return "\n".join([one_line(heading), "", *body, "", *footnotes(summary, min_calls)])


def as_csv(summary: Summary) -> bytes:
    table = _table(summary)
    return csv_bytes([list(table.columns), *table.to_numpy().tolist()])


def as_xlsx(summary: Summary) -> bytes:
    table, book = _table(summary), openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "summary", "A2"
    for column, (name, values) in enumerate(table.items(), 1):
        for row, value in enumerate([name, *values], 1):
            if isinstance(value, str):
                # Left to itself, openpyxl takes text that starts with = for a formula.
                sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)).data_type = "s"
            elif value is not None:
                is_share = name.endswith(_PERCENTAGES)
                sheet.cell(row, column, value).number_format = "0.0%" if is_share else "General"
        heading = sheet.cell(1, column)
        heading.font = Font(bold=True)
        longest = max(len(str(value)) for value in [name, *values])
        sheet.column_dimensions[heading.column_letter].width = min(longest + 2, 60)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _table(summary: Summary) -> pd.DataFrame:
    groups = summary.groups.round(4)
    reasons = [", ".join(f"{name} ({count})" for name, count in top) for top in groups["top_reasons"]]
    names = [f"manifest_{name}" if name in groups else name for name in groups.index.names]
    table = groups.assign(top_reasons=reasons).rename_axis(names).reset_index()
    return table.astype(object).where(table.notna(), None)


FILES = {"csv": as_csv, "xlsx": as_xlsx}
