import pickle

import pytest

from ray_ser.conversation.reasons import Explainer, load_rules
from ray_ser.errors import UsageError
from ray_ser.records import Segment, Word
from ray_ser.rules import Rules

NOTICE = '[no_notice]\nrole = "agent"\nabsent = true\nphrases = ["call may be recorded"]\n'


def said(role, text, start=0.0, signals=()):
    words = None if text is None else tuple(Word(word, start, start + 1, 1) for word in text.split())
    return Segment(int(role == "agent"), role, start, start + 1, words=words, signals=signals)


def explain(toml, *segments, language="en"):
    marked, reasons = Explainer(Rules.parse(toml, "rules.toml"))(segments, language)
    return [segment.signals for segment in marked], reasons


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("acme", "I'm moving to ACME.", True),
        ("acme", "It is Acme's price.", True),
        ("cat", "The category is wrong.", False),
        ("cancel*", "She cancelled it.", True),
        ("close * account", "Close my account!", True),
        ("close * account", "Close account!", False),
        ("can’t pay", "I can't pay.", True),
        ("a.b (c", "axb c", False),
        ("cancelacion", "¿Y la cancelación?", True),
        ("avocat", "J'appelle l'avocat.", True),
        ("жалоба", "Это ЖАЛОБА.", True),
        ("投诉", "我要 投 诉你们", True),
        ("शिकायत", "मेरी शिकायत है", True),
    ],
)
def test_phrases_match_whole_words_in_any_script(phrase, text, found):
    names = ("mine",) * found
    assert explain(f'[mine]\nphrases = ["{phrase}"]', said("customer", text), language="xx") == (
        [names],
        names,
    )


def test_a_rule_keeps_to_its_role_unless_roles_are_unknown():
    turns = [said(role, "I promise") for role in ("customer", "agent", "unknown")]
    signals, reasons = explain('[promise]\nrole = "agent"\nphrases = "promise"', *turns)
    assert (signals, reasons) == ([(), ("promise",), ("promise",)], ("promise",))


@pytest.mark.parametrize(
    ("turns", "missing"),
    [
        ([said("agent", "This call may be recorded.")], False),
        (
            [said("agent", "This call may"), said("customer", "Hi", 1), said("agent", "be recorded.", 2)],
            False,
        ),
        ([said("agent", "This call may"), said("agent", "be recorded.", 60)], True),
        ([said("agent", "Hello."), said("customer", "This call may be recorded.")], True),
        ([said("unknown", "This call may be recorded.")], False),
        ([said("agent", None)], False),
        ([], False),
    ],
)
def test_absence_is_a_reason_without_a_quote(turns, missing):
    assert explain(NOTICE, *turns) == ([()] * len(turns), ("no_notice",) * missing)


def test_a_rule_for_one_language_passes_over_other_calls():
    assert explain(NOTICE + 'language = "en"', said("agent", "Buenos días."), language="es")[1] == ()


def test_reasons_are_the_customers_by_weight_and_old_rules_go():
    turns = (
        said("customer", "acme", signals=("complaint", "old_rule", "legal_threat")),
        said("agent", "fool", signals=("abuse",)),
    )
    signals, reasons = explain('[rival]\nphrases = ["acme"]', *turns)
    assert signals == [reasons, ("abuse",)] and reasons == ("legal_threat", "rival", "complaint")
    assert explain('[rival]\nphrases = ["acme"]\nweight = 100', *turns)[1][0] == "rival"


def test_examples_match_by_meaning_in_english_only():
    rules = """
    [hardship]
    examples = ["I lost my job and cannot pay.", "I can't afford the payments any more."]
    unless = ["I can't pay on the website."]
    """
    texts = [
        "Hello, good morning. Since I was laid off I can't afford to pay this.",
        "The website won't let me pay.",
        "I lost my card.",
        "...",
    ]
    explainer, turns = Explainer(Rules.parse(rules, "")), [said("customer", text) for text in texts]
    assert [one.signals for one in explainer(turns, None)[0]] == [("hardship",), (), (), ()]
    assert explainer(turns, "de")[1] == explainer([said("customer", "")], "en")[1] == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_the_same_rules_however_it_was_saved(encoding, tmp_path):
    (tmp_path / "r.toml").write_text(f"# née\n{NOTICE}", encoding, newline="\r\n")
    rules = pickle.loads(pickle.dumps(load_rules(tmp_path / "r.toml")))
    assert rules.digest == Rules.parse(NOTICE, "").digest != Rules.parse(NOTICE + "weight = 1", "").digest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a\n", "not valid TOML"),
        ('phrases = ["x"]', "start each rule with its name"),
        ('[[rule]]\nname = "a"', "start each rule with its name"),
        ("[a]", "give phrases or examples"),
        ('[a]\nphrase = ["x"]', "phrase: no such setting"),
        ('[a]\nphrases = ["*"]', "has no words"),
        ("[a]\nphrases = [1]", "a list of texts"),
        ('[a]\nphrases = ["x"]\nrole = "caller"', "role: .*'customer'"),
        ('[praise]\nphrases = ["x"]', "built-in"),
        ('[a]\nphrases = ["é"]', "not UTF-8"),
    ],
)
def test_a_bad_file_names_its_fault(text, cause, tmp_path):
    (tmp_path / "r.toml").write_text(text, "cp1252")
    with pytest.raises(UsageError, match=cause):
        load_rules(tmp_path / "r.toml")
