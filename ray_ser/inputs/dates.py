"""When a call was recorded, from a manifest's cell or from a path."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from ray_ser.inputs.zones import split_zone

_YEAR = r"(199\d|20[0-4]\d)"
_TIME = r"(?:[T_ /.-]?([01]\d|2[0-3])[:_.-]?([0-5]\d)(?:[:_.-]?([0-5]\d)|(?<=:\d\d)))?"
_SEPARATED = re.compile(rf"(?<!\d){_YEAR}[/_.-](?:month=)?(\d\d?)[/_.-](?:day=)?(\d\d?){_TIME}(?!\d)")
# Letters may not touch this form, or one hexadecimal call id in some thousands would pass for a date.
_COMPACT = re.compile(rf"(?<![0-9a-fA-F]){_YEAR}(\d\d)(\d\d){_TIME}(?![0-9a-fA-F])")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_LIKE_A_DATE = re.compile(
    r"\d[/.-]\d\d?[/.-]\d|^[34]\d{4}([.,]\d+)?$|^1\d{9}(\d{3}|\.\d+)?$|^20\d{6}(T|\d{6}$|$)"
    r"|(?i:\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))"
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def date_in_path(path: str) -> datetime | None:
    """The date nearest the end of a path. A bare 20240315 may be an id, so it yields to 2024/03/15."""
    separated, compact = _last_date(_SEPARATED, path), _last_date(_COMPACT, path)
    if separated and compact:
        return max(separated, compact) if abs(compact - separated) < timedelta(days=1) else separated
    return separated or compact


def _last_date(pattern: re.Pattern[str], path: str) -> datetime | None:
    for year, month, day, hour, minute, second in reversed(pattern.findall(path)):
        try:
            clock = (int(hour or 0), int(minute or 0), int(second or 0))
            return datetime(int(year), int(month), int(day), *clock, tzinfo=UTC)
        except ValueError:
            continue
    return None


def looks_like_date(text: str) -> bool:
    """As opposed to a time of day, a length or a name. It may still be unreadable."""
    return bool(_LIKE_A_DATE.search(text)) and any(map(str.isdigit, text))


def shows_day_first(text: str) -> bool | None:
    """What a date such as 25/03/2024 proves about the order in its column, if anything."""
    if match := _YEAR_LAST.match(text):
        first, second = int(match[1]), int(match[3])
        if first > 12 or second > 12:
            return first > 12
        if match[2] == ".":
            return True
    return None


def parse_time(text: str, day_first: bool | None) -> datetime:
    """A cell's time, in UTC if it has a zone. A bad or ambiguous one raises ValueError, with advice."""
    if match := _YEAR_LAST.match(text):
        own = shows_day_first(text)
        day_first = day_first if own is None else own
        if day_first is None and int(match[1]) != int(match[3]):
            raise ValueError(f"{text!r} could be day first or month first; write it as YYYY-MM-DD")
    try:
        moment = _parse(text, bool(match and day_first))
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except ValueError, OverflowError:
        raise ValueError(
            f"{text!r} is not a date; write it as 2024-03-15 or 2024-03-15T09:30-05:00"
        ) from None


def _parse(text: str, day_first: bool) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if re.match(r"\d{13}", text) else 1), UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text, zone = split_zone(text)
        # dateutil takes what a text lacks from a default, so two defaults show whether it lacks anything.
        one, other = (
            parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        if one != other:
            raise
        return one.replace(tzinfo=zone) if zone and not one.tzinfo else one


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    # dateutil takes a name's offset for UTC's, or turns its sign round.
    if name and offset_s != 0:
        raise ValueError(f"{name} stands for more than one time zone")
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))
