import numpy as np
import pytest
import torch

from ray_ser.asr.packing import pack
from ray_ser.asr.padding import Padding
from ray_ser.asr.transcriber import Utterance
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.checkpoint import load_whisper
from ray_ser.pretrained.whisper_encoder import FRAME_SAMPLES, WINDOW_FRAMES, WhisperEncoder
from tests.voices import CUSTOMER, turns


@pytest.fixture(scope="module")
def padding():
    return Padding(WhisperEncoder(load_whisper("base"), Arithmetic.fastest()))


def window_of(frames):
    return next(pack([Utterance(0, 0, np.resize(np.concatenate(turns(CUSTOMER)), frames * FRAME_SAMPLES))]))


@pytest.mark.parametrize("frames", [1, 204, 1000, 1440, 1487, 1488, 1500])
def test_a_few_frames_stand_for_the_whole_window(padding, frames):
    layout = padding.lay_out(window_of(frames))
    assert float(layout.bias.exp().sum()) == pytest.approx(WINDOW_FRAMES)
    assert float(layout.last_bias.exp().sum()) == pytest.approx(WINDOW_FRAMES)
    assert len(layout.last_bias) == layout.whole / 2 + len(layout.positions)
    assert len(layout) == layout.whole + len(layout.positions) < frames + 85


@pytest.mark.parametrize("frames", range(202, 208))
@torch.inference_mode()
def test_attention_has_sinks_to_rest_on_at_any_length(padding, frames):
    """At these lengths no stretch has a sink in its middle."""
    window = window_of(frames)
    layout = padding.lay_out(window)
    [states] = padding.encode([window], [layout])
    sizes = states.norm(dim=1)
    assert (sizes[-len(layout.positions) :] > 8 * sizes.median()).sum() >= 4
