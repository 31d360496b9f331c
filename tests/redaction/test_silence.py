from dataclasses import replace

import pytest

from ray_ser.records import Segment, Word
from ray_ser.redaction import redact, spans_to_silence


def said(start_s, text, channel=0):
    """A word every second."""
    words = tuple(Word(word, start_s + n, start_s + n + 1, 0.9) for n, word in enumerate(text.split()))
    return Segment(channel, "unknown", start_s, start_s + max(1, len(words)), words=words, speaker=channel)


@pytest.mark.parametrize("stored", [list, redact])
@pytest.mark.parametrize("channel", [None, 0, 1])
def test_a_secret_is_silenced_on_every_channel_whatever_is_stored(stored, channel):
    call = stored([said(0, "go ahead", 1), said(10, "my card is 4111 2222 thank you")])
    assert spans_to_silence(call, channel=channel) == [(12.75, 15.5)]


def test_silence_covers_digits_that_the_transcriber_may_have_dropped():
    call = [said(0, "it is"), said(3, "4111"), said(20, "thanks")]
    assert spans_to_silence(call) == [(2, 6)]


def test_voice_without_words_is_silenced_on_its_own_channel():
    laugh = replace(said(0, ""), kind="vocal")
    call = [laugh, said(20, "", 1), said(30, "pin 4111 okay"), replace(laugh, start_s=35, end_s=36)]
    assert spans_to_silence(call, channel=0) == [(30.75, 32.5), (35, 36)]
    assert spans_to_silence(call)[0] == (20, 21)


def test_what_cannot_be_checked_is_silenced_whole():
    call = [said(5, "hello there")]
    assert spans_to_silence(call) == []
    assert spans_to_silence(call, "ja") == spans_to_silence([replace(call[0], words=None)]) == [(5, 7)]
