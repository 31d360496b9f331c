"""Scripted exchanges for the masking benchmark, in which every secret is marked.

A line is one turn: "A:" for the agent and "C:" for the customer, with a field such as {pin} for each value.
{card} is read in one breath; {card+} group by group, with the agent acknowledging or reading back.
Once masking has been changed to fit the held-out phrasing, that is a tuning phrasing: write a new one.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

PHRASINGS = {
    "tuning-1": """
        A: Can I have the long number on your card? | C: {card+}
        C: My card number is {card}, and it was declined this morning.
        A: What is your PIN? | C: It's {pin}.
        C: I think the pin was {pin} but I am not sure.
        A: And the security code on the back? | C: {code}
        A: What is your account number? | C: Sure, one moment. | C: {account+}
        C: Please move the money to account {account} today.
        A: What is the best phone number for you? | C: {phone+}
        C: You can call me back at {phone} after lunch.
        A: I need your social security number. | C: Okay, it is {social}.
        A: Go ahead whenever you are ready. | C: {social+}
        A: Is that the card ending in {pin}? | C: Yes, that's the one.
        A: Could you confirm your date of birth? | C: {birth}
        C: I was born on {birth}, in Ohio.
        A: What is your email address? | C: It's {email}.
        C: Just send it to {email} please.
        C: I was charged {amount} on {date} and I want a refund. | A: I am sorry to hear that.
        A: Your balance is {amount}, and the next payment is due on {date}. | C: Thanks, that helps.
        C: When does the branch open? | A: We open at {time} and close at {time}.
        C: I have called {count} times and waited for {count} minutes. | A: Let me look into that for you.
        A: It takes three to five business days. Is there anything else I can help you with? | C: No, thanks.
        A: How much would you like to transfer? | C: {amount}, from savings to checking.
        C: I lost my debit card. Can you send me a new one? | A: Of course, give me one second.
        C: I have been a customer since {year}, and this has never happened before.
    """,
    "tuning-2": """
        A: Read me the front of the card, please. | C: Alright. | C: {card+}
        C: I'd like to use my Visa, {card}, if that works.
        A: Please tell me the four digit PIN you chose. | C: {pin}
        C: I keep typing {pin} and the machine rejects it.
        A: There should be three digits next to the signature. | C: Yes, I see {code} there.
        C: The CVV is {code}.
        A: Which account is this about? | C: {account+}
        A: I have your account number as {account}, is that right? | C: That's right.
        A: Where can we reach you if we get cut off? | C: My cell is {phone}.
        C: Let me give you my wife's mobile. | C: {phone+}
        A: For verification, what is your social? | C: {social+}
        A: And the last four of your social? | C: Um, {pin}.
        A: When is your birthday? | C: That would be {birth}.
        C: This is Maria Lopez, {birth}, calling about my loan.
        A: Where should we email the statement? | C: {email}
        A: We have {email} on file. | C: Yes, that still works.
        C: There is a fee of {amount} that showed up on {date}. | A: Let me pull up the statement.
        A: I can book you in on {date} at {time}. | C: That suits me, thank you very much.
        C: My rent is {amount} and it has to go out by {time} tomorrow. | A: I understand completely.
        C: You told me {count} days, and it has been {count} weeks. | A: I do apologise for the delay.
        A: Thank you for calling. My name is Robert, how can I help you today? | C: I need a new checkbook.
        A: We refunded {amount} this morning. | C: Good, and what about the other {count} charges?
        C: We took out the mortgage in {year}, and I would like to know what is left on it.
        A: Someone will ring you around {time}. Have a great day. | C: You too, goodbye.
    """,
    "tuning-3": """
        A: Which card will you be paying with? | C: The Mastercard. | C: {card+}
        C: Here are the sixteen digits, {card}.
        A: Let me read that back, {card}. | C: Correct.
        A: To unlock it I need your passcode. | C: Try {pin}.
        C: Can you change my PIN to {pin} for me?
        A: Now turn the card over for me. | C: It says {code}.
        C: The verification code is {code}, I believe.
        A: Do you have the account details handy? | C: I do. | C: {account+}
        C: It should come out of my checking, {account}, not the savings.
        A: Is there a daytime number we can use? | C: {phone+}
        C: Text me on {phone} when it is ready.
        A: I will also need the SSN of the account holder. | C: His is {social}.
        A: Could you say it slowly for me? | C: {social+}
        A: And when were you born? | C: {birth}
        C: My date of birth is {birth}, if you need it.
        A: I can send a receipt. Where to? | C: Use {email} for that.
        C: My new e-mail is {email}, all lower case.
        C: Someone took {amount} out on {date} and it was not me. | A: I will freeze the card right away.
        A: The minimum is {amount}, and you have until {date} to pay. | C: That is more than I expected.
        C: The engineer was supposed to come at {time}. | A: I can offer you {time} instead.
        A: You have {count} payments left. | C: And can I pause them for {count} months?
        C: I am really not happy with how this has been handled. | A: I understand, and I will fix it today.
        A: That plan was withdrawn in {year}. The new one is {amount} a month. | C: Let me think about it.
        A: Your replacement should arrive by {date}. Was there anything else? | C: No, that was everything.
    """,
    "held-out": """
        A: I am ready for the debit card when you are. | C: {card+}
        C: Put it on the other one, which is {card}.
        C: The card that was stolen is {card}. | A: Thank you, I have blocked it.
        A: What would you like the new PIN to be? | C: Make it {pin}.
        C: The letter says my PIN is {pin}, but the shop would not take it.
        A: And the little number on the back? | C: That is {code}.
        C: My security code is {code}, sorry, it is hard to read.
        A: What is the account you are sending it to? | C: {account+}
        C: My savings account number is {account}, and I want to close it.
        A: How can our fraud team contact you? | C: At home, on {phone}.
        A: May I take a telephone number? | C: Yes, of course. | C: {phone+}
        C: My social security number is {social}, under my maiden name.
        A: The form asks for your tax ID. | C: {social+}
        A: Just to be safe, your birth date please. | C: Sure, {birth}.
        C: The policy is for my father, born {birth}.
        A: Do you have an email we can use? | C: Yes, {email}.
        C: The confirmation never came to {email}, I checked twice.
        C: I sent a check for {amount} on {date}. Did you get it? | A: Yes, it cleared yesterday.
        A: Your available credit is {amount} as of {date}. | C: That does not sound right to me.
        C: I have been on hold since {time}. | A: I am very sorry, we have been busy this morning.
        A: The offer runs for {count} more days. | C: I only need {count} minutes to decide.
        C: I would like to speak to a manager, please. | A: She will be back at {time}.
        A: I can see that you joined us in {year}. | C: Yes, and I have never missed a payment.
        A: We will credit {amount} to you on {date}. | C: Fine. Thank you for sorting it out.
    """,
}
GROUPS = {
    "card": (4, 4, 4, 4),
    "account": (4, 3, 3),
    "phone": (3, 3, 4),
    "social": (3, 2, 4),
    "pin": (4,),
    "code": (3,),
}
SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
DAYS = ["first", "second", "third", "fifth", "ninth", "twelfth", "fifteenth", "twenty first", "thirtieth"]
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "October", "December"]
NAMES = ["john smith", "mary dot jones", "p garcia", "david underscore lee", "sarah miller eighty two"]
HOSTS = ["gmail dot com", "yahoo dot com", "outlook dot com", "example dot org", "river bank dot net"]


@dataclass(frozen=True)
class Turn:
    channel: int
    before: str
    secret: str = ""
    after: str = ""
    kind: str = ""

    @property
    def text(self) -> str:
        return self.before + self.secret + self.after


def exchanges(phrasing: str, rounds: int, seed: int) -> Iterator[list[Turn]]:
    rng = random.Random(seed)
    for line in PHRASINGS[phrasing].strip().splitlines() * rounds:
        yield [turn for part in line.split("|") for turn in _turns(part.strip(), rng)]


def _turns(line: str, rng: random.Random) -> Iterator[Turn]:
    channel = int(line.startswith("A:"))
    text = re.sub(r"{(amount|date|time|count|year)}", lambda field: _ordinary(field[1], rng), line[3:])
    field = re.search(r"{(\w+)(\+?)}", text)
    if not field:
        yield Turn(channel, text)
        return
    kind, groups = field[1], _secret(field[1], rng)
    if not field[2]:
        yield Turn(channel, text[: field.start()], ", ".join(groups), text[field.end() :], kind)
        return
    reply = rng.choice(["none", "acknowledge", "read back"])
    for index, group in enumerate(groups):
        yield Turn(channel, rng.choice(["", "", "", "and then "]) if index else "", group, kind=kind)
        if reply == "acknowledge":
            yield Turn(1 - channel, rng.choice(["Okay.", "Yes.", "Got it."]))
        elif reply == "read back":
            yield Turn(1 - channel, "", group, kind=kind)


def _secret(kind: str, rng: random.Random) -> list[str]:
    if kind == "email":
        return [f"{rng.choice(NAMES)} at {rng.choice(HOSTS)}"]
    if kind == "birth":
        figures = f"{_number(rng.randint(1, 12))}, {_number(rng.randint(1, 28))}"
        day = figures if rng.random() < 0.25 else _ordinary("date", rng).removeprefix("the ")
        return [day, f"nineteen {_number(rng.randint(40, 99))}"]
    style = rng.choice(["single", "single", "oh", "pairs"])
    return [_group("".join(rng.choices("0123456789", k=size)), style) for size in GROUPS[kind]]


def _group(digits: str, style: str) -> str:
    if style == "pairs":
        pairs = re.findall(r"^\d(?=(?:\d\d)*$)|\d\d" if len(digits) % 2 else r"\d\d", digits)
        return " ".join(_group(pair, "oh") if pair[0] == "0" else _number(int(pair)) for pair in pairs)
    words = " ".join(SMALL[int(digit)] for digit in digits)
    return re.sub(r"\b(\w+) \1\b", r"double \1", words.replace("zero", "oh")) if style == "oh" else words


def _ordinary(kind: str, rng: random.Random) -> str:
    if kind == "amount":
        whole = _number(rng.choice([rng.randint(5, 99), rng.randint(100, 999), rng.randint(1000, 9999)]))
        return f"{whole} dollars" + rng.choice(["", f" and {_number(rng.randint(2, 99))} cents"])
    if kind == "date":
        day, month = rng.choice(DAYS), rng.choice(MONTHS)
        return rng.choice([f"{month} {day}", f"the {day} of {month}"])
    if kind == "time":
        return _number(rng.randint(1, 12)) + rng.choice([" thirty", " fifteen", " o'clock", " forty five PM"])
    if kind == "year":
        return f"twenty {_number(rng.randint(10, 24))}"
    return _number(rng.randint(2, 20))


def _number(value: int) -> str:
    if value < 20:
        return SMALL[value]
    size, name = (1000, "thousand") if value >= 1000 else (100, "hundred") if value >= 100 else (10, "")
    head = f"{_number(value // size)} {name}" if name else TENS[value // 10]
    return f"{head} {_number(value % size)}" if value % size else head
