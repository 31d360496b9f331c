"""The commands that make something for people from an OUTPUT."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ray_ser.cli.score import Output, RawFormat
from ray_ser.cli.sharing import sharing
from ray_ser.errors import UsageError

if TYPE_CHECKING:
    from ray_ser.reporting.filters import Filters

Zone = Annotated[str, Option(metavar="ZONE", help="The time zone of days and times, as in Europe/Paris.")]


def _filters(
    since: Annotated[str | None, Option(metavar="DATE", help="The first day, as in 2026-03-01.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The last day, which counts too.")] = None,
    tz: Zone = "UTC",
    reason: Annotated[list[str] | None, Option(metavar="NAME", help="Only calls with this reason.")] = None,
    emotion: Annotated[list[str] | None, Option(metavar="LABEL", help="Only calls that show it.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="As in queue=billing or language=es; repeatable."),
    ] = None,
    escalated: Annotated[bool, Option("--escalated", help="Only escalated calls.")] = False,
    search: Annotated[str, Option(metavar="WORDS", help="Only calls in which one turn says these.")] = "",
) -> Filters:
    from ray_ser.reporting.filters import Filters, parse_day, parse_where

    days, values = (parse_day(since), parse_day(until)), list(map(parse_where, where or ()))
    return Filters(*days, tz, reason or (), emotion or (), values, escalated, search)


def review(
    output: Output,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="On 127.0.0.1. Default: 8470, or else any free one.")
    ] = None,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the link in a browser.")] = True,
    labels: Annotated[
        str | None, Option(metavar="DIR", help="Where labels are saved. Default: OUTPUT/labels.")
    ] = None,
    tz: Zone = "UTC",
    raw_format: RawFormat = None,
) -> None:
    """Listen to calls, search and compare them, and label their turns, in a browser."""
    from ray_ser.review.desk import Desk
    from ray_ser.review.serve import serve

    def open_desk() -> Desk:
        print(f"Reading {output} ...", file=sys.stderr)
        desk = Desk(output, labels, tz, raw_format)
        if desk.labels.warning:
            print(f"ray-ser: {desk.labels.warning}", file=sys.stderr)
        return desk

    def announce(link: str) -> None:
        print(f"{link}\nWhoever has this link can hear the calls. Ctrl-C stops the app.", flush=True)

    serve(open_desk, port, browser, announce)


@sharing(_filters)
def summary(
    filters: Filters,
    output: Output,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="A manifest's column, reason, language, day, week or month; repeatable."
        ),
    ] = None,
    out: Annotated[str | None, Option(metavar="FILE.csv", help="Write a .csv or .xlsx file instead.")] = None,
    min_calls: Annotated[int, Option(min=1, help="A group with fewer calls is marked and not ranked.")] = 20,
) -> None:
    """Compare groups of calls: how many escalate, why, and what changed since the period before."""
    from ray_ser.audio.formats import extension
    from ray_ser.reporting.archive import Archive
    from ray_ser.reporting.summary import summarise
    from ray_ser.reporting.summary_forms import FILES, as_text
    from ray_ser.storage.filesystem import write_bytes

    if out and extension(out) not in FILES:
        raise UsageError(f"--out {out} must end in .csv or .xlsx")
    found = summarise(Archive(output), filters, by or (), min_calls)
    if out:
        write_bytes(out, FILES[extension(out)](found))
    print(f"Wrote {out}" if out else as_text(found, filters, min_calls))


@sharing(_filters)
def report(
    filters: Filters,
    output: Output,
    out: Annotated[str, Option(metavar="FILE.html", help="The page to write.")],
    calls: Annotated[int, Option(min=0, max=200, help="How many of the worst calls to show.")] = 25,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="A column to group by; repeatable. Default: those that are categories."
        ),
    ] = None,
) -> None:
    """Write one HTML page: the calls to hear and why, emotion over days and by group, and errors."""
    from ray_ser.reporting.report import write_report

    write_report(output, out, calls=calls, by=by or (), filters=filters)
    print(f"Wrote {out}")


def export_labels(
    output: Output,
    out: Annotated[str, Option(metavar="DIR", help="The folder for labels.csv and its clips.")],
    count: Annotated[int, Option(min=1, help="The most clips to export.")] = 100,
    raw_format: RawFormat = None,
) -> None:
    """Export the most uncertain and unfamiliar segments as clips for a person to label."""
    from ray_ser.reporting import labelling

    export = labelling.export_labels(output, out, count=count, raw_format=raw_format)
    for source, cause in export.unreadable.items():
        print(f"No clips from {source}: {cause}", file=sys.stderr)
    print(
        f"Wrote {export.sheet} ({export.rows:,} to label). Fill in `label`, then pass it to `ray-ser train`."
    )


COMMANDS: list[Callable[..., None]] = [review, summary, report, export_labels]
