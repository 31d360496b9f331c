"""The rules read English. Another language reaches them word by word, through its file in lexicon/."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache

from ray_ser.redaction.terms import Term
from ray_ser.redaction.vocabulary import INTERNATIONAL, LEXICON

LANGUAGES = ("en", "es", "fr", "de", "pt")
LONGEST_PHRASE = 5
LONG_WORD = 9
"""Letters in a word that is still itself with one of them wrong, as "contraseño" is."""
UNIMPORTANT = "also"
"""An everyday word that no rule looks for. It is the gloss of those whose meaning does not matter."""
_DECIMAL_COMMA = re.compile(r"(?:r?\$|€)?(?:\d{1,3}(?:\.\d{3})+|\d+)(?:,\d\d?)?[€$%]?")


@dataclass(frozen=True)
class Glossary:
    language: str
    phrases: Mapping[str, str] = field(default_factory=dict)
    """The English for words and phrases. A key that starts with * is the end of a compound."""
    among_digits: Mapping[str, str] = field(default_factory=dict)
    """Words that are a digit only next to another, such as the article "un"."""
    capital_nouns: bool = False
    dotted_days: bool = False
    """Whether the full stop of "3. März" belongs to the day."""

    def split(self, word: str) -> list[str]:
        """Takes "l'adresse" and "pouvez-vous" apart, but not "Jean-Luc" or "L-E-A"."""
        if not self.phrases or word.lower() in self.phrases:
            return [word]
        head, apostrophe, rest = word.partition("'")
        if rest and (head + apostrophe).lower() in self.phrases:
            return [head + apostrophe, *self.split(rest)]
        parts = word.split("-")
        return parts if all(parts) and len(parts[-1]) > 1 and parts[-1].lower() in self.phrases else [word]

    def translate(self, terms: Sequence[Term]) -> list[Term]:
        return list(self._translated(terms) if self.phrases else terms)

    def _translated(self, terms: Sequence[Term]) -> Iterator[Term]:
        index = 0
        while index < len(terms):
            english, stop = self._longest(terms, index)
            first, last = terms[index], terms[stop - 1]
            whole = replace(
                last,
                written=" ".join(term.written for term in terms[index:stop]),
                words=range(first.words.start, last.words.stop),
                start_s=first.start_s,
            )
            if english == UNIMPORTANT or stop == index + 1 == index + len(english.split()):
                yield replace(whole, text=english)
            else:
                *leading, final = english.split()
                whole = replace(whole, written=whole.written.lower())
                for word in leading:
                    yield replace(whole, text=word, closes=False, punctuated=False, asks=False)
                yield replace(whole, text=final)
            index = stop

    def _longest(self, terms: Sequence[Term], index: int) -> tuple[str, int]:
        for stop in range(min(len(terms), index + LONGEST_PHRASE), index, -1):
            phrase = " ".join(term.text for term in terms[index:stop])
            if phrase in self.phrases and not any(term.punctuated for term in terms[index : stop - 1]):
                return self.phrases[phrase], stop
        word = terms[index].text
        if _DECIMAL_COMMA.fullmatch(word):
            return word.removeprefix("r").translate(str.maketrans(".,", ",.")), index + 1
        endings = (self.phrases.get(f"*{word[cut:]}") for cut in range(2, len(word) - 2))
        if len(word) >= LONG_WORD and (meant := _meant(word, self.language)):
            return self.phrases[meant], index + 1
        unknown = word.upper() if word.isalpha() and word not in INTERNATIONAL else word
        return next(filter(None, endings), unknown), index + 1


def _meant(word: str, language: str) -> str | None:
    return next(iter(get_close_matches(word, _long_words(language, word[:2]), 1, 0.88)), None)


@cache
def _long_words(language: str, start: str) -> list[str]:
    return [word for word in load_glossary(language).phrases if len(word) >= LONG_WORD and word[:2] == start]


@cache
def load_glossary(language: str) -> Glossary:
    if language == "en":
        return Glossary(language)
    file = tomllib.loads((LEXICON / f"{language}.toml").read_text("utf-8"))
    phrases = dict.fromkeys(file.pop("everyday").split(), UNIMPORTANT)
    for english, foreign in file.pop("english").items():
        phrases.update((phrase.strip(), english) for phrase in foreign.split(","))
    return Glossary(language, phrases, **file)
