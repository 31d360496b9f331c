import numpy as np
import pytest

from ray_ser.conversation.role_words import Evidence
from ray_ser.conversation.roles import infer_roles
from ray_ser.records import AudioInfo, Segment, Variant, Word
from ray_ser.scoring.attribute import attribute
from ray_ser.scoring.call import Heard, Trace

AGENT = "Garden centre, how can I help you? What's your postcode? I'm sorry, we'll replace them for you."
CUSTOMER = "My roses turned up dead. I ordered them last week. Can I get my money back?"
TRANSFEREE = "You're through to returns. I can see your order here. You'll receive an email shortly."
FRIEND = "We drove up to the lake on Sunday. It was freezing. The kids loved it though."


def heard(*turns, channels=(0,), one_person=-9.0, **fields):
    """Each turn is a channel, a speaker in it and a text, and perhaps a variant."""
    traces = []
    for start, (channel, speaker, text, *variant) in enumerate(turns):
        words = text and tuple(Word(word, start, start + 1, 0.9) for word in text.split())
        segment = Segment(channel, "unknown", start, start + 1, words=words, speaker=speaker)
        traces.append(
            Trace(segment, np.zeros(0), variant=Variant(variant[0] if variant else speaker, one_person))
        )
    return Heard(AudioInfo(len(turns), len(channels), 8000, "pcm", channels), traces, **fields)


def mono(*texts, **fields):
    return heard(*((0, speaker, text) for speaker, text in enumerate(texts)), **fields)


def stereo(left, right, **fields):
    return heard((0, 0, left), (1, 0, right), channels=(0, 1), **fields)


def outcome(call, side=None):
    result = attribute(call, side)
    return [segment.role for segment in result.segments], result.roles_from, *result.warnings


@pytest.mark.parametrize("layout", [mono, stereo])
def test_roles_follow_the_words_whoever_is_first(layout):
    assert outcome(layout(AGENT, CUSTOMER)) == (["agent", "customer"], "inferred")
    assert outcome(layout(CUSTOMER, AGENT)) == (["customer", "agent"], "inferred")


@pytest.mark.parametrize(
    ("language", "agent", "customer"),
    [
        (
            "en",
            "It's Kim from the vet's, I'm calling to remind you about your visit.",
            "Who's this? Oh, I forgot.",
        ),
        ("es", "Gracias por llamar, ¿en qué le puedo ayudar?", "No me ha llegado mi paquete."),
        ("fr", "Que puis-je faire pour vous? Votre numéro?", "Je n'ai pas reçu mon colis."),
        ("de", "Was kann ich für Sie tun? Ihre Kundennummer?", "Ich habe mein Paket nicht bekommen."),
        ("pt", "Em que posso ajudar? Qual é o seu CPF?", "Não recebi a minha encomenda."),
    ],
)
def test_outbound_calls_and_other_languages(language, agent, customer):
    assert outcome(mono(customer, agent, language=language))[0] == ["customer", "agent"]


@pytest.mark.parametrize(
    "call",
    [
        mono(FRIEND, "Oh really? We stayed at home."),
        stereo(AGENT, TRANSFEREE),
        stereo(None, None),
        stereo(CUSTOMER, AGENT, language="nl"),
        mono(f"{AGENT} {CUSTOMER}"),
        mono("Can I take your name?"),
        mono(),
    ],
    ids=["friends", "two agents", "no words", "no model", "voices not told apart", "too little", "silence"],
)
def test_no_role_is_guessed(call):
    assert outcome(call) == (["unknown"] * len(call.traces), "unknown")


def test_whoever_only_answers_an_agent_is_the_customer():
    assert outcome(mono(AGENT, "Yes. 4 4 1 7. Okay."))[0] == ["agent", "customer"]


def test_a_wordy_customer_with_some_of_an_agents_phrases_is_the_customer():
    agent, wordy = Evidence(agent=12, words=45), Evidence(agent=9, customer=5, words=90)
    assert infer_roles({0: wordy, 1: agent}) == {0: "customer", 1: "agent"}
    assert set(infer_roles({0: Evidence(agent=4, words=15), 1: agent}).values()) == {"unknown"}


def test_whoever_faces_a_plain_customer_is_the_agent_only_on_another_channel():
    assert outcome(stereo("Okay. Right.", CUSTOMER))[0] == ["agent", "customer"]
    assert outcome(mono("Okay. Right.", CUSTOMER))[0] == ["unknown", "unknown"]


def test_a_transfer_has_three_speakers_and_two_agents():
    one_channel = mono(AGENT, CUSTOMER, TRANSFEREE)
    two = heard((1, 5, AGENT), (0, 0, CUSTOMER), (1, 2, "Hello."), channels=(0, 1))
    for call, speakers in ((one_channel, [0, 1, 2]), (two, [1, 0, 2])):
        assert outcome(call)[0] == ["agent", "customer", "agent"]
        assert [segment.speaker for segment in attribute(call, None).segments] == speakers


def test_words_part_two_voices_that_sound_alike_but_not_one_person():
    sides = attribute(heard((0, 0, AGENT, 1), (0, 0, CUSTOMER, 0)), None).segments
    assert [(one.speaker, one.role) for one in sides] == [(0, "agent"), (1, "customer")]
    scraps = attribute(heard((0, 0, AGENT, 0), (0, 0, "Okay. One moment.", 1)), None).segments
    assert {one.speaker for one in scraps} == {0}
    moods = attribute(heard((0, 0, CUSTOMER, 0), (0, 0, "I want to speak to a manager!", 1)), None).segments
    assert [(one.speaker, one.role) for one in moods] == [(0, "customer")] * 2


@pytest.mark.parametrize(
    ("texts", "one_person", "count"),
    [
        (["It is me again.", "The train is late.", "That is all."], -1.5, 1),
        (["It is me again.", "The train is late.", "That is all."], -3, 2),
        (["My number is", "4 4 1 7.", "That is K-I-M."], -3, 1),
        (["I was hoping", "to hear from you.", "That is all."], -3, 1),
        (["Where do you live?", "In Leeds.", "Oh, so did I."], 0.3, 2),
        ([AGENT, "I ordered them last week. I want my money back."], 0.3, 2),
        ([None, None, None], -2, 2),
        ([None, None, None], 0.3, 1),
    ],
    ids=[
        "a voicemail",
        "plainly two",
        "dictation",
        "a torn sentence",
        "a chat",
        "two sides",
        "no words, unlike",
        "no words, alike",
    ],
)
def test_doubtful_voices_are_one_person_unless_they_talk_to_each_other(texts, one_person, count):
    call = heard(*((0, number % 2, text) for number, text in enumerate(texts)), one_person=one_person)
    assert len({segment.speaker for segment in attribute(call, None).segments}) == count


def test_a_named_side_wins_and_is_warned_about():
    assert outcome(stereo(CUSTOMER, AGENT), "left") == (["customer", "agent"], "given")
    assert outcome(stereo(AGENT, CUSTOMER), "left") == (["customer", "agent"], "given", "roles_disagree")
    assert outcome(stereo(AGENT, CUSTOMER, customer_channel="right"), "left") == (
        ["agent", "customer"],
        "given",
    )
    assert outcome(heard((1, 0, AGENT), channels=(0, 1)), "left") == (["agent"], "given", "silent_customer")


def test_a_side_means_nothing_in_a_mix():
    assert outcome(mono(AGENT, CUSTOMER), "left") == (["agent", "customer"], "inferred")


def test_a_files_role_holds_unless_it_has_both_sides():
    assert outcome(mono(FRIEND, role="agent")) == (["agent"], "given")
    assert outcome(mono(AGENT, role="customer")) == (["customer"], "given", "roles_disagree")
    for layout in (mono, stereo):
        assert outcome(layout(AGENT, CUSTOMER, role="agent")) == (["agent", "customer"], "inferred")
