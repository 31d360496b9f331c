"""A language's code, from a code, a tag or a name."""

import functools
import re
import unicodedata

from babel import Locale, localedata
from babel.core import get_global

_NAMED_IN = ("en", "es", "fr", "de", "pt", "it", "nl")
_AS_SPEECH_MODELS_HAVE_IT = {"fil": "tl", "nb": "no", "cmn": "zh"}
_COMMON_NAMES = {"mandarin": "zh", "farsi": "fa", "castellano": "es", "brazilian": "pt", "flemish": "nl"}
_LONGER_CODES = ("yue", "haw")
"""Spoken on calls, and without a code of two letters."""


@functools.lru_cache(maxsize=1024)
def language_code(text: str) -> str | None:
    """The ISO 639-1 code for `es`, `es-MX`, `spa`, `Spanish (Mexico)` or `Español`, or else None."""
    name = _plain(text)
    if name in ("na", "n/a"):
        return None
    if tag := re.fullmatch(r"([a-z]{2,3})(?:[-_](?:[a-z]{2,4}|\d{3}))*", name):
        code = _usual(tag[1])
        if code in Locale("en").languages and _is_short(code):
            return code
    words = re.findall(r"\w+", re.sub(r"\(.*\)", "", name))
    known = _names()
    # `US English` and `Spanish - Mexico` name one language, `English/Spanish` two.
    codes = {known[name]} if name in known else {known[word] for word in words if word in known}
    if not codes:
        return _own_names().get(re.sub(r"\s*\(.*\)", "", name))
    return codes.pop() if len(codes) == 1 and not {"non", "not", "no"}.intersection(words) else None


def is_country(text: str) -> bool:
    """Whether this is a country's code and no language's, as US is. Beside it, UK is not Ukrainian."""
    return text.upper() in Locale("en").territories and text.upper() != "NA" and not language_code(text)


def _plain(text: str) -> str:
    """In lower case and without the accents of Latin letters."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold().strip()


def _usual(code: str) -> str:
    code = code.partition("_")[0]
    if len(code) > 2 or code in ("iw", "in", "ji", "jw"):
        code = get_global("language_aliases").get(code, code).partition("_")[0]
    return _AS_SPEECH_MODELS_HAVE_IT.get(code, code)


def _is_short(code: str) -> bool:
    return len(code) == 2 or code in _LONGER_CODES


@functools.cache
def _names() -> dict[str, str]:
    listed = [item for locale in reversed(_NAMED_IN) for item in Locale(locale).languages.items()]
    return {_plain(name): _usual(code) for code, name in listed if _is_short(_usual(code))} | _COMMON_NAMES


@functools.cache
def _own_names() -> dict[str, str]:
    """What each language calls itself. It loads every locale, so it is asked last."""
    codes = [code for code in map(str, Locale("en").languages) if _is_short(code) and localedata.exists(code)]
    return {_plain(name): _usual(code) for code in codes if (name := Locale(code).language_name)}
