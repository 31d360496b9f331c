"""A view's filters live in its address, so that it can be bookmarked."""

from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from ray_ser.reporting.filters import Filters, parse_day

COLUMN_PREFIX = "is."
"""As in `is.queue=billing`."""


def filters_of(query: QueryParams, zone: str) -> Filters:
    def each(name: str) -> list[str]:
        return list(filter(None, query.getlist(name)))

    pairs = [(name, value) for name, value in query.multi_items() if name.startswith(COLUMN_PREFIX)]
    pairs.append((query.get("column", ""), query.get("value", "")))
    return Filters(
        since=parse_day(query.get("since")),
        until=parse_day(query.get("until")),
        zone=query.get("tz", "").strip() or zone,
        reasons=each("reason"),
        emotions=each("emotion"),
        where=[(name.removeprefix(COLUMN_PREFIX), value) for name, value in pairs if name and value],
        escalated=bool(query.get("escalated")),
        search=query.get("q", ""),
    )


def link(query: QueryParams, path: str, **changes: object) -> str:
    """An address that keeps this view's filters, and never its token. None takes a value out."""
    dropped = {"token", "page", "skip", *changes}
    kept = [(name, value) for name, value in query.multi_items() if value and name not in dropped]
    added = [(name, value) for name, value in changes.items() if value is not None]
    return f"{path}?{urlencode([*kept, *added])}".removesuffix("?")


def whole_number(query: QueryParams, name: str) -> int:
    text = query.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0
