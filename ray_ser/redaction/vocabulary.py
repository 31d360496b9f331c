"""The English words that masking goes by."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


CARDINALS = (
    _numbered("zero one two three four five six seven eight nine ten eleven twelve", 0)
    | _numbered("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 13)
    | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    | {"nought": 0, "naught": 0, "niner": 9}
)
SCALES = {"hundred": 100, "thousand": 1000}
ORDINALS = (
    _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1)
    | _numbered("thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth", 13)
    | {"thirtieth": 30}
)
MONTHS = _set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
ZEROS = _set("oh o")
REPEATS = _set("double triple treble")
SOUND_ALIKES = (
    ZEROS
    | REPEATS
    | _set("owe won want to too tu tree free for fore or fine fife sex sicks sick ate aid nein")
)
"""Words that stand for a digit, or that a transcriber writes for one, when they come among digits."""
FILLERS = _set("uh um er erm ah hmm dash hyphen slash space and then")
TALK = FILLERS | _set(
    "a ok okay yes yeah yep no sorry right it it's is that's its was the not but so now next mhm mm-hmm "
    "uh-huh thanks please correct again extension with my your into from on in at of "
    "expires expiry i we you"
)
"""Words that people do say between groups of digits. Any other word there is taken for a misheard digit."""

MONEY = _set("dollar dollars buck bucks cent cents pound pounds pence quid euro euros grand million billion")
CLOCK = _set("am pm a.m p.m o'clock oclock")
MEASURES = _set("percent seconds minutes hours days weeks months years business points miles gigabytes")
UNITS = MEASURES | _set(
    "per second sec moment minute hour day week month year time times working more other different people "
    "items payments installments checks cheques transactions charges calls cards accounts gigs thing things "
    "question questions digit digits"
)
"""After a number of up to two digits. A longer one needs one of MEASURES."""
AMOUNT_WORDS = _set(
    "amount balance bill billed charge charged charges cost costs deposit deposited fee fees limit "
    "overcharged owe owed owes paid pay paying payment price refund refunded rent send spent total transfer "
    "transferred withdraw withdrawal withdrew cash costing discount premium priced purchase rate salary worth"
)
TIME_WORDS = _set("at by until till til from around before after between since about")
YEAR_WORDS = _set("in since until till from by before after year")
EVENT_WORDS = AMOUNT_WORDS | _set(
    "appointment arrive arrived arrives booked bought called cancelled closed customer delivered due "
    "delivery expire expired expires expiration expiry issued joined member moved opened ordered posted "
    "purchased received renew renewal renews scheduled sent shipped signed since started statement "
    "until visit"
)

SECRET_WORDS = _set(
    "pin pins pi passcode password code cvv cvc cv2 ssn social security number digits ending ends routing "
    "iban"
)
HOLDER_WORDS = _set("card account phone mobile cell telephone visa mastercard amex checking savings")
"""Too common to announce a secret, except just before the number."""
BIRTH_WORDS = _set("birth birthday birthdate born dob d.o.b berth")

EMAIL_WORDS = _set("email e-mail mail emails")
MAIL_HOSTS = _set("gmail g-mail hotmail yahoo outlook icloud aol protonmail")
TOP_DOMAINS = _set("com org net edu gov co io uk us ca au de fr info biz me mail calm")
ADDRESS_JOINERS = _set("dot period underscore dash hyphen plus")
BEFORE_ADDRESS = EMAIL_WORDS | _set(
    "is it's its that's was be to at address use me us it you on have as yes yeah sure ok okay so and or "
    "please the our my your"
)
WEBSITE_WORDS = _set("website site online visit web portal page www")
