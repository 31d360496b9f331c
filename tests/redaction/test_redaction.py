"""Numbers, dates and e-mail addresses. tests/redaction/scripts.py explains the cases."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ray_ser.records import Segment
from ray_ser.redaction import LANGUAGES, MASKS, redact
from ray_ser.redaction.vocabulary import MONTHS, SOUND_ALIKES
from tests.redaction.scripts import lines, marked, segments_of

SECRETS = """
My card number is <4532-1234-5678-9012.>
It's <4,532 1,234 5678 9012> and it was declined.
<45 32 12 34>
<four five three two> | A: mhm | <one two double four> | A: okay | and then <oh nine>
<forty five> | A: <forty five> | <thirty two> | A: <thirty two>
A: What is your PIN? | <2019.>
A: What is your PIN? | <12:30>
A: What is your PIN? | <45.32>
A: What is your pen? | <4,532.>
my pin is <two thousand>
my pin is <nineteen eighty five> thanks
my pin is <one to three for>
the code is <won ate two>
A: And the security code? | <7> | <4> | <1>
the card ending in <2019> was charged $45.20 on March 3rd
<four five sticks two one nine>
<4532 12:30 5678>
call me at <555-1234> after 5 p.m.
call me at <555> | <123> | <4567>
my number is <one eight hundred five five five oh one nine nine>
my social is <123-45-6789> for the record
the routing number is <12-34-56>
account <AB12345> please
I want to pay with card <4532>
pay fifty dollars to <four five three two>
transfer from account <4532> into <1234> today
my pin is <four five three two,> one moment
<4532> okay next <2000>
<four five three two> uh <one two> sorry <one three>
A: Date of birth? | <March 3rd, 1985.>
A: your date of birth | the <twenty first of may> | <nineteen oh five>
A: date of birth please | <three four eighty five>
A: And your birthday? | <June 5th.> | A: Thanks. Your payment is due on July 1st.
My daughter was born on <April 2nd, 2019.>
I was born in <1985.>
This is <Ann Lee, 03/04/1985.>
It is, much <3rd, 1985.>
<June 5th> is my birthday
My email is <john.smith@gmail.com.> Thanks.
it is <john dot smith eighty two at example dot co dot uk> thanks
A: Your email? | <j s m i t h> | <at gmail dot com>
Send it to <Mary Jones at Yahoo.com> please.
A: What's your e-mail? | It's <pgarciaoutlook.com>
Just send it to <Mary.chonesatriverbank.net,> please.
Okay, it is <4, go to> | <158, double, seven, eight.>
move the money to account <for 391-115-905> today
my pin is <$45.32>
Can you change my PI N to <4700> for me?
<Try for 730.>
use <nary.johns.exe.org> for that.
A: When were you born? | On <June 5th.> | Someone took $20 out on the 2nd of April.
Yes, | I see <763> there.
I keep typing <59.52> and the machine rejects it.
A: And the last four of your social? | <Am Ed 742>
A: When is your birthday? | That would be <50th March, 1972.>
I paid it with my card, it's <4,532>
The number is <4532 1234 5678 9012> dollars were taken
A: what's your pin | <oh oh oh oh>
A: what's your pin | <won too tree for>
A: what's your pin | <Ford 532.>
A: date of birth | <July for 1976>
My email is <John at Example. Com.>
it ends <4532> charges are showing twice
"""
READABLE = """
I was charged $1,234.56 twice, and then 45 dollars and 20 cents.
the amount is one hundred and thirty five dollars
your account balance is two thousand four hundred and six dollars and ninety nine cents
it costs nineteen ninety nine
Your balance is 1,250.
The fee was 12.50, and my rent is $9.327.
the balance on your account is 4,532.10
A: How much would you like to send? | 250.
between 100 and 200 dollars
the rate is four point two five percent
We open at 9:30 and close at 5 p.m.
we are open from nine thirty to five thirty
the branch hours are nine thirty a m to five p m
I can do 10.30am or around 1145
It takes 3 to 5 business days, or 120 days abroad.
I called three times and have 2 cards.
The payment is due on March 3rd, 2026.
it was on the twenty first of june twenty twenty five
I opened the account on May 5th, 2005.
It was posted on 03/04/2025.
I have been a customer since 2015.
can you send me a new one
A: What is your PIN? | Give me one second. | I need a new one.
I forgot my PIN, and there is a $35 fee from June 5th.
May I have your first name?
Visit us at example.com for more.
oh I want to go too
"""


@pytest.mark.parametrize("script", lines(SECRETS + READABLE))
def test_masks_the_secrets_and_nothing_else(script):
    assert marked(script, kinds=False) == script


def test_a_run_of_masks_becomes_one_that_keeps_the_times():
    (stored,) = redact(segments_of("born May 1st 1980 pin 12 34 mail a@b.org"))
    assert stored.text == "born [birth-date] pin [number] mail [email]"
    assert (stored.words[1].start_s, stored.words[1].end_s) == pytest.approx((0.3, 1.2))


def test_text_that_an_earlier_release_masked_is_finished():
    (stored,) = redact(segments_of("my name is Ann Lee and my PIN is [number] [number] thanks"))
    assert stored.text == "my name is [name] and my PIN is [number] thanks"


def test_torch_is_loaded_only_for_a_word_that_may_be_a_name():
    code = (
        "import sys; from tests.redaction.scripts import marked;"
        "marked('w42 | A: This is Harper Bank. Your name? | Ann Lee. | A: Thanks, Ann.');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


def test_segments_without_words_pass_through():
    segments = [Segment(0, "customer", 0, 1, words=None), Segment(1, "agent", 1, 2)]
    assert redact(segments) == segments


DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.text("0123456789", min_size=1, max_size=4), min_size=3, max_size=6),
    st.sampled_from([" ", ", ", "-", " uh ", " | ", " | A: okay | ", " | and then "]),
    st.booleans(),
)
def test_no_digit_of_a_grouped_number_survives_without_a_cue(groups, between, in_words):
    if in_words:
        groups = [" ".join(DIGITS[int(digit)] for digit in group) for group in groups]
    stored = " ".join(segment.text for segment in redact(segments_of("here goes " + between.join(groups))))
    assert set(stored.split()) <= {"here", "goes", "uh", "okay", "and", "then", *MASKS}


TROUBLE = """at dot | | | A: of @ ? ¿ my your name name? address password PIN expiry birth is it's
    how much spell Street Mr. Ann A-B-C double as in first twenty hundred
    un calle rue l'adresse Hauptstraße 3. € $"""
VOCABULARY = sorted({*DIGITS, *MONTHS, *SOUND_ALIKES, *MASKS}) + 3 * TROUBLE.split()


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(VOCABULARY) | st.text("019²٣$:./-,", min_size=1, max_size=6), min_size=4),
    st.sampled_from(LANGUAGES),
)
def test_any_words_come_back_in_order_and_masking_again_changes_nothing(words, language):
    segments = segments_of(" ".join(words))
    masked = redact(segments, language, use_model=False)
    for segment, stored in zip(segments, masked, strict=True):
        remaining = iter(segment.words)
        assert all(word.text in MASKS or word in remaining for word in stored.words)
    assert redact(masked, language, use_model=False) == masked


def test_real_bank_calls_in_lower_case_lose_little_but_their_secrets(corpora):
    rows = list(map(json.loads, (corpora / "call_turns.jsonl").read_text().splitlines()))
    masked = []
    for _, turns in itertools.groupby(rows, lambda row: row["file"]):
        script = " | ".join(
            "A: " * turn["channel"] + re.sub(r"[<\[].*?[>\]]", "", turn["text"]) for turn in turns
        )
        masked += re.findall("<(.*?):(.*?)>", marked(script))
    assert {kind for kind, _ in masked} == {"name", "number", "address"}
    # Six customers and their agents; a phone number; an address with its postcode twice.
    assert 6 * 3 + 10 + 18 <= sum(len(words.split()) for _, words in masked) <= 60
