"""Find e-mail addresses, written as one word or spoken as several."""

import re
from collections.abc import Iterator, Sequence

from ray_ser.redaction.cues import Cues
from ray_ser.redaction.terms import Term, lead_in, text_at
from ray_ser.redaction.vocabulary import (
    ADDRESS_JOINERS,
    BEFORE_ADDRESS,
    MAIL_HOSTS,
    TOP_DOMAINS,
    WEBSITE_WORDS,
)

MAX_NAME_WORDS = 4
MAX_SPELLED_TERMS = 40
MAX_PAUSE_S = 6.0
_DOMAIN = re.compile(rf"\.(?:{'|'.join(sorted(TOP_DOMAINS))})$")
_RUN_TOGETHER = re.compile("|".join([r"\wat\w", r"^(?!www)\w+\.\w+\.", *sorted(MAIL_HOSTS)]))


def find_emails(terms: Sequence[Term], cues: Cues) -> Iterator[Term]:
    for index, term in enumerate(terms):
        if "@" in term.text:
            whole = not term.text.startswith("@") and not cues.raised("email", term)
            start = index if whole else _name_start(terms, index)
            yield from terms[start : _domain_stop(terms, index) or index + 1]
        elif _may_end_name(terms, index, cues):
            stop = _domain_stop(terms, index + (term.text == "at"))
            if stop and not _is_website(terms, index):
                yield from terms[_name_start(terms, index) : stop]


def _may_end_name(terms: Sequence[Term], index: int, cues: Cues) -> bool:
    term = terms[index]
    if term.text == "at":
        # "Find us at example.com" has no name before it.
        return text_at(terms, index - 1) not in BEFORE_ADDRESS or cues.raised("email", term)
    # The "at" may have been misheard, or run into its neighbours.
    in_domain = term.text == "dot" or _DOMAIN.search(term.text)
    return bool(in_domain and (cues.raised("email", term) or _RUN_TOGETHER.search(term.text)))


def _is_website(terms: Sequence[Term], index: int) -> bool:
    mail_host = any(text_at(terms, near).split(".")[0] in MAIL_HOSTS for near in (index, index + 1))
    return not mail_host and not WEBSITE_WORDS.isdisjoint(lead_in(terms, index, 5))


def _domain_stop(terms: Sequence[Term], start: int) -> int | None:
    """The index after the domain that starts at a term."""
    stop = start + 1 if text_at(terms, start) in MAIL_HOSTS else None
    words = 0
    for index in range(start, min(len(terms), start + MAX_SPELLED_TERMS)):
        text = terms[index].text
        if (
            _DOMAIN.search(text)
            or text == "com"
            or (text in TOP_DOMAINS and text_at(terms, index - 1) == "dot")
        ):
            stop = index + 1
            continue
        words += _is_word(terms[index])
        if text in BEFORE_ADDRESS or (stop and text != "dot") or words > MAX_NAME_WORDS:
            break
    return stop


def _name_start(terms: Sequence[Term], at: int) -> int:
    start, words = at, 0
    while start > max(0, at - MAX_SPELLED_TERMS):
        term = terms[start - 1]
        words += _is_word(term)
        joined = terms[start].text in ADDRESS_JOINERS
        paused = terms[start].start_s - term.end_s > MAX_PAUSE_S
        if paused or (not joined and (term.text in BEFORE_ADDRESS or words > MAX_NAME_WORDS)):
            break
        start -= 1
    return start


def _is_word(term: Term) -> bool:
    """False for what spells an address out: a letter, a number or "dot"."""
    return len(term.text) > 1 and not term.digits and term.text not in ADDRESS_JOINERS
