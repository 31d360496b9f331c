"""The folders of a date-partitioned archive."""

import re
from contextlib import suppress
from datetime import date, timedelta
from itertools import product

from ray_ser.batch.sources import list_input
from ray_ser.errors import UsageError
from ray_ser.inputs.listing import Listing, NoRecordings
from ray_ser.storage.filesystem import exists

_PLACEHOLDERS = {"{YYYY}": "%Y", "{MM}": "%m", "{DD}": "%d"}
# Next to another number or a wildcard, 1 could be the start of 15.
_MAY_LACK_ZERO = re.compile(r"(?<![}\d*?\]])\{(MM|DD)\}(?![{\d*?\[])")


def check_placeholders(pattern: str) -> None:
    if unknown := [name for name in re.findall(r"\{[^{}/]*\}", pattern) if name not in _PLACEHOLDERS]:
        raise UsageError(
            f"{unknown[0]} in {pattern} is not one of {', '.join(_PLACEHOLDERS)}; "
            "the last two also match a number without its leading zero"
        )


def list_days(pattern: str, output: str, first_day: date, last_day: date) -> list[tuple[date, Listing]]:
    """The folders that have recordings, each with its last day. One without placeholders is listed whole."""
    if "{" not in pattern:
        return [(last_day, list_input(pattern, output))]
    root = pattern.partition("{")[0].rpartition("/")[0]
    if root and not exists(root):
        raise UsageError(f"{root} does not exist")
    days = (first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1))
    listings = []
    folders = {folder: day for day in days for folder in _folders(pattern, day)}
    for folder, day in folders.items():
        with suppress(NoRecordings):
            listings.append((day, list_input(folder, output)))
    return listings


def _folders(pattern: str, day: date) -> list[str]:
    """Spark and Hive write March as month=3."""
    spellings = []
    for month, day_of_month in product(("{MM}", str(day.month)), ("{DD}", str(day.day))):
        numbers = {"MM": month, "DD": day_of_month}
        folder = _MAY_LACK_ZERO.sub(lambda found: numbers[found[1]], pattern)  # noqa: B023 (called at once)
        for placeholder, code in _PLACEHOLDERS.items():
            folder = folder.replace(placeholder, day.strftime(code))
        spellings.append(folder)
    return spellings
