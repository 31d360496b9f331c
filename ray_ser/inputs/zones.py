"""The zone in a written time. dateutil must not see it: like POSIX, it takes GMT-5 for five hours ahead."""

import functools
import re
import zoneinfo
from datetime import UTC, timedelta, timezone, tzinfo

from dateutil import tz

_OFFSET = (
    r"\s*(?P<sign>[+\-\N{MINUS SIGN}\N{EN DASH}])\s*(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d:.,])"
)
_NAME = r"(?![AP]M)[A-Z]{1,5}"
_CLOCK = r"\d:\d\d(?:[.,]\d+)?(?:\s*[AaPp]\.?[Mm]\.?)?"
_TRAILING_NAME = rf"\)?(?:\s*\([^()]*\)|\s+{_NAME}$)?"
_OFFSETS = (
    re.compile(rf"(?P<before>)\(?(?<![A-Za-z])(?i:GMT|UTC|UT){_OFFSET}{_TRAILING_NAME}"),
    re.compile(rf"(?P<before>{_CLOCK})\s*\(?(?:{_NAME})?{_OFFSET}{_TRAILING_NAME}(?=$|\s+\d{{4}}$)"),
)
_PLACE = re.compile(r"[(\[]?\b([A-Z][A-Za-z]+(?:/[A-Z][\w+-]+){1,2})[)\]]?$")


def split_zone(text: str) -> tuple[str, tzinfo | None]:
    """The text without its offset or place, such as UTC+2, -0500 EST or Europe/Paris, and that zone."""
    if (place := _PLACE.search(text)) and (zone := tz.gettz(place[1])):
        rest, offset = split_zone(text[: place.start()].strip())
        return rest, offset or zone
    for pattern in _OFFSETS:
        if match := pattern.search(text):
            ahead = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
            rest = f"{text[: match.start()]}{match['before']} {text[match.end() :]}"
            return rest.strip(), timezone(ahead if match["sign"] == "+" else -ahead)
    return text, None


@functools.lru_cache(1024)
def parse_zone(text: str) -> tzinfo | None:
    """A zone that stands alone. None for a name such as CST, which means several."""
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if re.fullmatch(r"[+-]?\d{1,3}([.,]\d+)?", text):
        # Hours, of which a spreadsheet drops the plus sign. Minutes are counted either way round.
        hours = float(text.replace(",", "."))
        return timezone(timedelta(hours=hours)) if abs(hours) <= 14 and (4 * hours).is_integer() else None
    if "/" in text and (place := _places().get(text.lower().replace(" ", "_"))):
        return zoneinfo.ZoneInfo(place)
    rest, zone = split_zone(f"0:00 {text}")
    return zone if rest == "0:00" else None


@functools.cache
def _places() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}
