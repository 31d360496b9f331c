"""The English phrases that bring up each kind of secret, and the commoner ways to mishear them."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ray_ser.redaction.masks import (
    ADDRESS,
    BIRTH_DATE,
    EMAIL,
    EXPIRY_DATE,
    MAIDEN_NAME,
    NAME,
    NUMBER,
    PASSWORD,
)
from ray_ser.redaction.terms import Term

Form = Literal["noun", "question", "announcement"]

QUANTITY = "quantity"
"""No secret, but its answer may come along with one."""

_NOUNS = {
    NAME: "name, names, surname, lastname, username, initials, "
    "your mane, full mane, last mane, first mane, your full main, your full aim",
    MAIDEN_NAME: "maiden name, maiden, made name, made in name, birth name",
    ADDRESS: "address, addresses, your dress, home a dress, your a dress, "
    "zip, zip code, zipcode, postcode, post code, postal code, street name, "
    "house number, apartment number, your street, what street, which street, place of residence",
    PASSWORD: "password, pass word, passphrase, pass phrase, code word, codeword, memorable word, "
    "memorable information, secret word, security word, secret answer, security answer, security question, "
    "secret question, first pet, pet's name, first school, first car",
    NUMBER: "pin, your pen, pin code, pin number, passcode, code, cvv, cvc, cv2, ssn, social, number, "
    "numbers, digits, iban, last 4, on the back, "
    "back of the card, back of your card, front of the card, front of your card",
    EXPIRY_DATE: "expiry, expiration, expire, expires, expiring, exp, valid until, valid through, "
    "valid thru, good through, good thru",
    BIRTH_DATE: "birth, birthday, birthdate, dob, d.o.b, you born",
    EMAIL: "email, e-mail, email address, e-mail address, mail address",
    QUANTITY: "how much, amount",
}
_QUESTIONS = {
    NAME: "who am i, who i'm, who i am, who is calling, who's calling, who is this, who's this, "
    "who is speaking, who's speaking, who do i have, whom, i call you, who are you, identify yourself",
    ADDRESS: "where do you live, where you live, where are you living, where are you located, "
    "where should we, where should i, where shall we, where shall i, where can we send, where do we send, "
    "where would you like, where do you want, where do you currently live, where do you reside",
    PASSWORD: "city were you born, town were you born, where were you born",
}
_ANNOUNCEMENTS = {
    NAME: "i'm called, i am called, i go by",
    ADDRESS: "live at, lives at, living at, live on, reside at",
}
_TABLES: dict[Form, dict[str, str]] = {"noun": _NOUNS, "question": _QUESTIONS, "announcement": _ANNOUNCEMENTS}
_PHRASES = {
    tuple(phrase.split()): (kind, form)
    for form, table in _TABLES.items()
    for kind, phrases in table.items()
    for phrase in phrases.split(",")
}
_FIRST_WORDS = {phrase[0] for phrase in _PHRASES}
_LONGEST = max(map(len, _PHRASES))


def find_phrases(terms: Sequence[Term]) -> Iterator[tuple[range, str, Form]]:
    """Each with its kind. The longest wins, so that "email address" is no street address."""
    index = 0
    while index < len(terms):
        stop = index + 1
        if terms[index].text in _FIRST_WORDS:
            ahead = tuple(term.text for term in terms[index : index + _LONGEST])
            if phrase := next((ahead[:n] for n in range(_LONGEST, 0, -1) if ahead[:n] in _PHRASES), None):
                stop = index + len(phrase)
                yield range(index, stop), *_PHRASES[phrase]
        index = stop
