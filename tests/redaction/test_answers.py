"""Secrets that are known by what was asked, or by the NER model. scripts.py explains the cases."""

from dataclasses import replace

import pytest

from ray_ser.redaction import redact
from tests.redaction.scripts import lines, marked, segments_of

CODES = """
A: Thanks, and the three on the back of the card. | <number:$731.>
A: What is your PIN, and how much would you like to take out? | <number:4532,> and fifty dollars
A: What is your PIN and how much do you want? | $150, and <number:4532.>
A: How much would you like to pay, and what is the code? | $50. | <number:$731.>
A: What is your PIN? | <number:$45.32>
A: What is your PIN? | <number:4532,> and I want to pay $150.
A: What is your PIN? | Hang on, let me think. | A: Take your time. | I think it's <number:$45.32.> | A:
  <number:$45.32,> thank you. Your balance is $1,200.
A: How much? | $50. | A: And the little thing by the signature? | <number:731.>
I want to pay $50, <number:731.>
The code on the back is <number:$731.>
My security code | <number:$731.>
A: I have your card number, thanks. How much would you like to pay? | $250.
A: I have your card number, thanks. How much would you like to pay? | 250.
A: Card number and expiry date, please. | <number:4111 2222, 3333 4444,> | <expiry-date:September 2028.>
A: Your card number? | <number:4111 2222 3333 4444, 09/28, 731.>
A: And the expiry? | <expiry-date:Oh nine twenty eight.>
A: When does the card expire? | It expires in <expiry-date:September 2028.>
The offer expires on March 3rd.
My card expires next month and I need a new one.
A: How much would you like to withdraw? | <number:4532,> and fifty dollars
A: Card number please. | <number:4111 2222 3333 4444.> | <expiry-date:September 2028.>
"""
PERSONAL = """
A: Can I have your name? | <name:Selling Gupta> | A: Thanks, <name:Celine.> How can I help? | I'm selling my
  house.
A: Can I have your name? | I already told you three times, this is ridiculous. I want to speak to a manager.
A: Can I have your name? | Why do you need that? | A: It is for security. | Fine. <name:are june patel>
A: Who am I speaking with? | <name:I lean a petal.> | A: How can I help you today? | Checking account
  transfers.
A: What's your name? | <name:Will.> | A: <name:Will,> thanks. Will you hold?
A: Your name please. | Sure, it's <name:Bill Price,> and I am calling about my bill. | A: Okay <name:Bill,>
  the price went up.
A: Could you spell your last name? | <name:S as in Sam, M, I, T, H.> | A: <name:Smith,> got it.
A: Could you spell it? | <name:Sierra Mike India Tango Hotel.>
A: Name and address, please. | <name:Margaret Thompson,> <address:42 Maple Street, Springfield.> | A: Thanks
  Mrs. <name:Thompson,> that's <address:Maple Street in Springfield?>
A: What is your address? | <address:75 value,> | <address:growth rate 76.8> | A: Okay, a new checkbook is on
  its way. | Splendid, cheers.
A: What's your address? | It's <address:9 the old mill,> | A: Mhm. | <address:upper slaughter> | A: And the
  postcode? | <address:GL54 2JB.>
A: Where do you live? | I live in <address:flat 3, rose cottage, on the high street in Leeds.>
Please send it to <address:42 Maple Street, Springfield> tomorrow.
I moved to <address:1100 bluebell lane> last week and nobody came.
I had to drive 20 miles down the road, there is no way.
A: What is your mother's maiden name? | <maiden-name:Sullivan.> | A: <maiden-name:Sullivan,> thank you. And
  your password? | <password:I love my dog.> | A: Thank you.
A: And your password? | I don't remember it. | A: No problem, I can reset your password. | Great, thanks.
A: And your password? | <password:Purple elephant 42.> | A: <password:Purple elephant,> that matches. | I
  typed <password:purple elephant> and it failed.
My password is not working and my address is wrong.
I would like to reset my password. | A: Okay. Which account? | Mortgage.
I want to change my password to <password:open sesame> please.
A: What was the name of your first pet? | <password:Fluffy.>
A: What is the company name? | Fossil Gas.
I spoke to <name:Jennifer> yesterday, and <name:Raj Kumar> promised a refund from Amazon in Chicago.
Hi, this is <name:Margaret Thompson> calling about my loan.
A: Is your name <name:Margaret Thompson?> | Yes. | A: And is your address still <address:42 Maple Street?> |
  Yes it is.
A: Date of birth? | <birth-date:three four eighty five>
A: Your email? | <email:J as in Juliet, smith at gmail dot com.>
A: Thank you for calling, my name is <name:Jen.> | Transfer money.
I need it ASAP, the A T M ate my card in the U.S.A. and I, I, I want it back.
A: Your address? | <address:Plot> number <address:43 green park, jalgaon.> This is so stressful.
A: Your address? | <address:42 Maple> | A: <address:42 Maple,> is that right? | No, <address:marble.>
A: What is your name? | <name:Ugh.> | A: I need it. | I have said it before. | <name:selling goop ta>
A: Can I have your full mane? | <name:goop ta> | A: Splendid. Kindly state your PIN. | I see <number:$731.>
A: Your address has been updated. | Splendid. | A: Shall I send an email? | Routers first.
<password:Bluebird> is my password.
A: Thank you and your last name | <name:goop ta> | A: I would like your PIN. | <number:$45.32.>
"""
ONE_VOICE = """
Can I have your full name? <name:Selling Gupta.> Thank you. How can I help you? I lost my card.
what is your name | <name:margaret thompson> | and your address | <address:forty two maple street springfield>
  | thank you <name:margaret>
And your name, please, as it appears on the card. | <name:Niko cello> | Thanks. What is your PIN?
  <number:$45.32.>
"""


@pytest.mark.parametrize("script", lines(CODES + PERSONAL))
def test_each_secret_is_masked_as_what_it_is(script):
    assert marked(script) == script


@pytest.mark.parametrize("script", lines(ONE_VOICE))
def test_question_and_answer_may_be_taken_for_one_speaker(script):
    assert marked(script, mono=True) == script


def test_a_secret_may_be_split_between_two_speakers_of_one_channel():
    turns = segments_of("my password is | purple elephant. | My code is | $731.", mono=True)
    call = [replace(turn, speaker=number % 2) for number, turn in enumerate(turns)]
    assert [turn.text for turn in redact(call)] == ["my password is", "[password]", "My code is", "[number]"]
