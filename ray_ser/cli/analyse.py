"""The commands that make something for people from an OUTPUT."""

import sys
from collections.abc import Callable
from typing import Annotated

from typer import Option

from ray_ser.cli.score import Output, RawFormat


def report(
    output: Output,
    out: Annotated[str, Option(metavar="FILE.html", help="The page to write.")],
    calls: Annotated[int, Option(min=0, max=200, help="How many of the worst calls to show.")] = 25,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A manifest column to group by; repeatable. Default: all that group."),
    ] = None,
) -> None:
    """Write one HTML page: emotion over days and by group, the worst calls, and errors."""
    from ray_ser.reporting.report import write_report

    write_report(output, out, calls=calls, by=by or ())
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
    if export.unscreened:
        print(f"{export.unscreened:,} of the clips had no transcript to check for secrets.", file=sys.stderr)
    print(
        f"Wrote {export.sheet} ({export.rows:,} to label). Fill in `label`, then pass it to `ray-ser train`."
    )


COMMANDS: list[Callable[..., None]] = [report, export_labels]
