"""The English words that masking goes by."""

from importlib.resources import files


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


LEXICON = files("ray_ser.redaction") / "lexicon"
EVERYDAY = word_set((LEXICON / "everyday.txt").read_text("utf-8"))
"""Words of ordinary talk on a call. Those that are also common names, such as "bill", are left out."""
PRONOUNS = word_set("i you we he she it they that this there")
NOT_NAMES = word_set(
    "i i'm i'll i'd i've ok pin id you your sir mr mrs ms dr "
    "monday tuesday wednesday thursday friday saturday sunday"
)
"""Their capital means nothing."""
ABBREVIATIONS = word_set("mr mrs ms dr prof st apt sr sra srta mme av avda str nr")

MONTHS = word_set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
ZEROS = word_set("oh o")
REPEATS = word_set("double triple treble")
SOUND_ALIKES = (
    ZEROS
    | REPEATS
    | word_set("owe won want to too tu tree free for fore or fine fife sex sicks sick ate aid nein")
)
"""Words that stand for a digit, or that a transcriber writes for one, when they come among digits."""
FILLERS = word_set("uh um er erm ah hmm dash hyphen slash space and then")
TALK = FILLERS | word_set(
    "a ok okay yes yeah yep no sorry right it it's is that's its was the not but so now next mhm mm-hmm "
    "uh-huh thanks please correct again extension with my your into from on in at of "
    "expires expiry i we you"
)
"""Words that people do say between groups of digits. Any other word there is taken for a misheard digit."""

MONEY = word_set(
    "dollar dollars buck bucks cent cents pound pounds pence quid euro euros grand million billion $ € £"
)
CLOCK = word_set("am pm a.m p.m o'clock oclock")
MEASURES = word_set("percent % seconds minutes hours days weeks months years business points miles gigabytes")
UNITS = MEASURES | word_set(
    "per second sec moment minute hour day week month year time times working more other different people "
    "items payments installments checks cheques transactions charges calls cards accounts gigs thing things "
    "question questions digit digits"
)
"""After a number of up to two digits. A longer one needs one of MEASURES."""
AMOUNT_WORDS = word_set(
    "amount balance bill billed charge charged charges cost costs deposit deposited fee fees limit "
    "overcharged owe owed owes paid pay paying payment price refund refunded rent send spent total transfer "
    "transferred withdraw withdrawal withdrew cash costing discount premium priced purchase rate salary worth"
)
TIME_WORDS = word_set("at by until till til from around before after between since about")
YEAR_WORDS = word_set("in since until till from by before after year")
EVENT_WORDS = AMOUNT_WORDS | word_set(
    "appointment arrive arrived arrives booked bought called cancelled closed customer delivered due "
    "delivery expire expired expires expiration expiry issued joined member moved opened ordered posted "
    "purchased received renew renewal renews scheduled sent shipped signed since started statement "
    "until visit"
)

SECRET_WORDS = word_set(
    "pin pins pi passcode password code cvv cvc cv2 ssn social security number digits ending ends routing "
    "iban"
)
HOLDER_WORDS = word_set("card account phone mobile cell telephone visa mastercard amex checking savings")
"""Too common to announce a secret, except just before the number."""
BIRTH_WORDS = word_set("birth birthday birthdate born dob d.o.b berth")

EMAIL_WORDS = word_set("email e-mail mail emails")
MAIL_HOSTS = word_set("gmail g-mail hotmail yahoo outlook icloud aol protonmail")
TOP_DOMAINS = word_set("com org net edu gov co io uk us ca au de fr es pt br mx ch be info biz me mail calm")
ADDRESS_JOINERS = word_set("dot period underscore dash hyphen plus")
BEFORE_ADDRESS = EMAIL_WORDS | word_set(
    "is it's its that's was be to at address use me us it you on have as yes yeah sure ok okay so and or "
    "please the our my your"
)
WEBSITE_WORDS = word_set("website site online visit web portal page www")
INTERNATIONAL = MAIL_HOSTS | word_set(
    "com org net pin cvv cvc iban visa mastercard ok okay email mhm hmm ah oh"
)
"""The same in every language."""
