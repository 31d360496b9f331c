import numpy as np

from ray_ser.asr.loops import loop_start

SENTENCE = [1, 2, 3, 4, 5, 6]


def start(tokens, frames_looked_at):
    return loop_start(tokens, np.eye(500)[list(frames_looked_at)])


def test_repeats_are_kept_while_the_attention_moves_on():
    assert start(SENTENCE * 8, range(0, 480, 10)) is None


def test_a_loop_is_cut_to_the_sayings_that_the_audio_holds():
    assert start([9, 8] + SENTENCE * 4, [0, 10, *list(range(20, 80, 10)) * 4]) == 2 + 6
    assert start(SENTENCE * 5, [*range(0, 180, 10), *list(range(120, 180, 10)) * 2]) == 3 * 6
    assert start([9] + [7] * 24, [30] * 25) == 2


def test_a_few_repeated_digits_are_no_loop():
    assert start([9] + [0, 5] * 8, [0] * 17) is None
