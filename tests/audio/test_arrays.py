import numpy as np
import pytest

from ray_ser.audio.arrays import from_array
from ray_ser.errors import RecordingError, UsageError
from tests.audio.sounds import pitches, tones


@pytest.mark.parametrize(
    "samples", [tones(400, 900), tones(400, 900).T, (tones(400, 900) * 2**15).astype("int16")]
)
def test_either_axis_order_and_integers(samples):
    audio = from_array(samples, 8000)
    assert (pitches(audio), audio.samples) == ([400, 900], 32000)
    assert audio.read(0, 1000, 2000).max() == pytest.approx(0.3, abs=0.01)
    assert len(audio.read(1, 31990, 40000)) == 10


@pytest.mark.parametrize("samples", [np.zeros((2, 2, 2)), [1, 2, 3], [], [0.0, np.nan]])
def test_what_is_not_sound_is_refused(samples):
    with pytest.raises((UsageError, RecordingError)):
        from_array(samples, 8000)
