"""Which of a manifest's columns plainly sort calls into groups, and do not name a call or a caller."""

import re

import pandas as pd

from ray_ser.inputs.cells import column_key

FEW_VALUES = 30
CALLS_PER_VALUE = 5
"""A column whose name tells nothing must repeat its values this often."""

_AGENT = ("agent", "advisor", "adviser", "rep", "representative", "operator")
_QUEUE = ("queue", "skill")
_KINDS = (
    *("team", "supervisor", "site", "center", "centre", "department", "campaign", "brand", "product"),
    *("region", "country", "shift", "direction", "disposition", "outcome", "status", "topic", "reason"),
    *("type", "category", "tier", "segment", "priority", "group", "plan", "language", "channel", "office"),
)
_NAMING = ("name", "id", "code", "label", "username", "login")
_PARTICULAR = frozenset(
    (
        *("id", "uuid", "guid", "sid", "uid", "key", "ref", "reference", "number", "no", "num", "ticket"),
        *("case", "order", "account", "customer", "caller", "callee", "client", "contact", "member", "user"),
        *(
            "patient",
            "name",
            "firstname",
            "lastname",
            "surname",
            "phone",
            "telephone",
            "tel",
            "mobile",
            "ani",
        ),
        *("dnis", "cli", "clid", "msisdn", "from", "to", "email", "mail", "address", "street", "zip", "url"),
        *("postcode", "birth", "dob", "date", "time", "timestamp", "at", "start", "end", "duration", "note"),
        *("notes", "comment", "comments", "path", "file"),
    )
)
_CONTACT_OR_TIME = re.compile(r"\+?[\d ().-]{7,}|.*(\d[-/.]\d\d?[-/.]\d|\d:\d\d).*")
_NOT_A_KIND = re.compile(r".*(\d{4}|@).*|[\d.,-]+|.{40,}|[A-ZÀ-Þ][a-zß-ÿ]+,? [A-ZÀ-Þ][\w'.-]*")
"""Codes, addresses, measures, sentences and what could be a person's name."""


def category_columns(carried: pd.DataFrame) -> list[str]:
    """The agent's column first, then the queue's, then the others in the manifest's order."""
    found = [name for name in carried.columns if _is_category(name, carried[name].dropna().astype(str))]
    return sorted(found, key=lambda name: (_subject(name) not in _AGENT, _subject(name) not in _QUEUE))


def _subject(name: str) -> str:
    """`agent`, of agent_name or AgentID, and `tier`, of customer_tier."""
    words = column_key(name).split("_")
    if len(words) > 1 and words[-1] in _NAMING:
        return words[-2]
    return re.sub(r"(?<=\w{4})(name|id)$", "", words[-1])


def _is_category(name: str, values: pd.Series) -> bool:
    distinct = values.unique()
    if not 0 < len(distinct) <= max(FEW_VALUES, len(values) // 2):
        return False

    def mostly(pattern: re.Pattern[str]) -> bool:
        sample = distinct[:FEW_VALUES]
        return 2 * sum(bool(pattern.fullmatch(value)) for value in sample) >= len(sample)

    if _subject(name) in (*_AGENT, *_QUEUE):
        return True
    if _subject(name) in _KINDS:
        return not mostly(_CONTACT_OR_TIME)
    words = column_key(name).split("_")
    return (
        _PARTICULAR.isdisjoint(words)
        and not words[-1].endswith(("name", "number", "phone", "time", "date"))
        and len(distinct) <= min(FEW_VALUES, len(values) // CALLS_PER_VALUE)
        and not (mostly(_CONTACT_OR_TIME) or mostly(_NOT_A_KIND))
    )
