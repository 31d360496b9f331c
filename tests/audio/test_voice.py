from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from ray_ser.audio.arrays import from_array
from ray_ser.audio.voice import BLOCK_SAMPLES, CONTEXT_SAMPLES, FRAME_SAMPLES, VoiceDetector
from ray_ser.records import SAMPLE_RATE
from tests.voices import AGENT, silence, turns


def test_the_probabilities_are_those_of_sileros_own_model_across_blocks():
    samples = np.resize(np.concatenate([silence(1), *turns(AGENT)]), BLOCK_SAMPLES + 100 * FRAME_SAMPLES)
    model = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    frames = sliding_window_view(np.pad(samples, (CONTEXT_SAMPLES, 0)), CONTEXT_SAMPLES + FRAME_SAMPLES)
    state = np.zeros((1, 1, 128), np.float32)
    feed = {"input": frames[::FRAME_SAMPLES].copy(), "h": state, "c": state}
    [expected] = onnxruntime.InferenceSession(str(model)).run(["speech_probs"], feed)
    found = VoiceDetector()(from_array(samples, SAMPLE_RATE), 0).speech
    assert found.min() < 0.1 and found.max() > 0.9
    np.testing.assert_allclose(found, expected.ravel(), atol=1e-3)
