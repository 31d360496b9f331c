"""Stored text is masked, dropped and matched against rules without its audio."""

import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

from ray_ser.batch import revision
from ray_ser.batch.factory import ModelFactory
from ray_ser.cli import app
from ray_ser.config import ScoreOptions
from ray_ser.errors import UsageError
from tests.archive import (
    CheapScorer,
    as_released,
    assert_same_tables,
    killed_after,
    read_tables,
    score_inline,
    write_calls,
)

PIN = "4532"


@pytest.fixture
def root(tmp_path):
    write_calls(tmp_path / "calls", 3)
    return tmp_path


def score(root, on_change="refuse", out="out", **options):
    scorer = CheapScorer(options=ScoreOptions(**options), says=f"my pin is {PIN} and send an engineer")
    return score_inline(root / "calls", root / out, scorer, on_change=on_change)


def lose_two(root):
    (root / "calls/call-0000.wav").unlink()
    (root / "calls/call-0001.wav").write_bytes(b"")


def holds_the_pin(root):
    segments = read_tables(root / "out")["segments"]
    texts = [*segments.text.dropna(), *(word["text"] for words in segments.words.dropna() for word in words)]
    return any(PIN in text for text in texts) or (root / "out/_state/journal").stat().st_size > 100


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("transcripts", ["redacted", "none"])
def test_a_rescore_leaves_no_old_text_where_the_audio_is_gone_or_broken(root, transcripts, released):
    score(root, transcripts="full")
    score(root, out="expected", transcripts=transcripts)
    if released:
        as_released(root / "out")
    lose_two(root)
    summary = score(root, "rescore", transcripts=transcripts)
    assert (summary.scored, summary.kept, summary.masked_in_place) == (1, 1, 2)
    found, expected = (read_tables(root / out)["segments"] for out in ("out", "expected"))
    same = found.columns.difference(["speaker", "signals"])
    pd.testing.assert_frame_equal(found[same], expected[same])
    assert not holds_the_pin(root)
    again = score(root, transcripts=transcripts)
    assert (again.kept, again.masked_in_place) == (1, 0)


def test_masking_that_is_killed_at_any_write_goes_on_in_the_next_run(root, monkeypatch):
    monkeypatch.setattr(revision, "COMMIT_EVERY_S", 0)
    monkeypatch.setattr(revision, "BATCH_CALLS", 1)
    score(root, out="before", transcripts="full")
    lose_two(root)
    for writes in range(2, 100, 3):
        shutil.rmtree(root / "out", ignore_errors=True)
        shutil.copytree(root / "before", root / "out")
        with killed_after(writes) as struck:
            score(root, "rescore")
        assert len(read_tables(root / "out")["segments"]) == 6
        score(root)
        assert not holds_the_pin(root)
        if not struck:
            break
    assert writes > 15


def test_text_in_a_language_that_cannot_be_masked_is_dropped_and_that_is_said(root):
    score(root, transcripts="full", language="fi")
    as_released(root / "out")
    lose_two(root)
    summary = score(root, "rescore", language="fi")
    assert "No text was stored for 1 recording in a language that cannot be masked" in summary.describe()
    tables = read_tables(root / "out")
    assert tables["segments"].text.isna().all()
    assert all("language_unsupported" in warnings for warnings in tables["recordings"].warnings)


def test_new_only_keeps_old_text_and_says_so(root):
    score(root, transcripts="full")
    assert "Unmasked text from earlier runs is still stored for 3" in score(root, "new-only").describe()


def rules(root, text):
    (root / "rules.toml").write_text(text)
    return root / "rules.toml"


def reasons(root):
    return [list(own) for own in read_tables(root / "out")["recordings"].reasons]


def test_changed_rules_apply_to_stored_text_and_stay_in_force(root):
    score(root, rules=rules(root, '[old]\nphrases = ["send"]'))
    assert reasons(root) == [["old"]] * 3
    new = '[visit]\nphrases = ["an engineer"]\n[no_notice]\nphrases = ["recorded"]\nabsent = true'
    summary = score(root, rules=rules(root, new))
    assert (summary.planned, summary.rules_applied) == (0, 3)
    score(root, out="fresh", rules=root / "rules.toml")
    assert_same_tables(root / "out", read_tables(root / "fresh"))

    shutil.copy(root / "calls/call-0000.wav", root / "calls/new.wav")
    summary = score(root)
    assert (summary.scored, summary.rules_applied, summary.remembered_rules) == (1, 0, 2)
    assert reasons(root) == [["no_notice", "visit"]] * 4
    with pytest.raises(UsageError, match="rules.toml"):
        score(root, rules=rules(root, "[broken"))
    score(root, rules=rules(root, ""))
    assert reasons(root) == [[]] * 4


def test_calls_without_text_keep_their_rules_until_a_rescore(root):
    score(root, transcripts="none", rules=rules(root, '[old]\nphrases = ["send"]'))
    assert score(root, transcripts="none", rules=rules(root, '[new]\nphrases = ["send"]')).old_rules_left == 3
    assert reasons(root) == [["old"]] * 3
    assert score(root, "rescore", transcripts="none").scored == 3
    assert reasons(root) == [["new"]] * 3


def test_the_command_revises_an_output_whose_audio_has_all_gone(root, monkeypatch):
    def command(source, *options):
        return CliRunner().invoke(app, ["score", str(root / source), str(root / "out"), *map(str, options)])

    monkeypatch.setattr(ModelFactory, "describe", lambda _, options: CheapScorer(options=options))
    score(root, transcripts="full")
    shutil.rmtree(root / "calls")
    with_rules = ("--transcripts=full", "--rules", rules(root, '[visit]\nphrases = ["an engineer"]'))
    assert command("calls", *with_rules).exit_code == 0
    assert reasons(root) == [["visit"]] * 3
    assert isinstance(command("calls", *with_rules).exception, UsageError), "nothing was left to do"
    assert isinstance(command("calls", "--on-change=rescore").exception, UsageError)
    assert holds_the_pin(root)
    (root / "calls").mkdir()
    assert command("calls", "--on-change=rescore").exit_code == 0
    assert not holds_the_pin(root)
