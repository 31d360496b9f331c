import numpy as np
import pytest

from benchmarks.in_memory import decode_bytes
from ray_ser.audio.arrays import from_array
from tests.audio.sounds import tones, with_av


def distinct(samples):
    return from_array(samples, 8000).info.distinct_channels


def test_a_copy_of_any_earlier_channel_is_left_out():
    assert distinct(tones(400, 400)) == (0,)
    assert distinct(tones(400, 900, 400, 900, 600)) == (0, 1, 4)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("ogg", "libopus"), ("ipod", "aac")])
def test_copies_count_once_after_a_lossy_codec(container, codec):
    dither = np.random.default_rng(0).normal(0, 1e-3, (32000, 2)).astype(np.float32)
    data = with_av(tones(400, 400, rate=16000) + dither, 16000, container, codec, 24000)
    assert decode_bytes(data).info.distinct_channels == (0,)


def test_silence_an_echo_and_a_faint_speaker_are_not_copies():
    assert distinct(tones(400, 400) * [1, 0]) == (0, 1)
    assert distinct(tones(400, 400) * [1, 0.5]) == (0, 1)
    assert distinct(tones(400, 900) * 0.001) == (0, 1)


def test_a_short_talk_after_long_shared_hold_music_keeps_both_channels():
    assert distinct(np.concatenate([tones(400, 400, seconds=60), 0.2 * tones(400, 900)])) == (0, 1)
