import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from ray_ser.audio.containers import open_container
from ray_ser.audio.decode_stream import decode_stream
from ray_ser.audio.seeking import Track

CODECS = {
    "a.wav": "-c:a pcm_mulaw",
    "adpcm.wav": "-c:a adpcm_ima_wav",
    "a.mp3": "-q:a 5 -write_xing 0",
    "a.opus": "",
    "a.m4a": "",
    "a.aac": "",
    "a.wma": "-ar 16000",
    "a.flac": "",
    "a.g722": "-ac 1 -ar 16000",
}


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="no ffmpeg on PATH")
@pytest.mark.parametrize("name", CODECS)
def test_any_part_is_what_a_whole_decoding_has_there(name, tmp_path):
    time_s = np.arange(9 * 8000) / 8000
    sweep = 0.3 * np.sin(2 * np.pi * (200 + 40 * time_s) * time_s)
    soundfile.write(tmp_path / "in.wav", np.stack([sweep, sweep[::-1]], 1), 8000)
    command = ["ffmpeg", "-v", "error", "-i", "in.wav", *CODECS[name].split(), name]
    subprocess.run(command, cwd=tmp_path, check=True)
    blocks = []
    with (tmp_path / name).open("rb") as file:
        duration_s = decode_stream(file, name, None, blocks.append).duration_s
        whole = np.concatenate(blocks)
        file.seek(0)
        with open_container(file, name, None) as (container, _):
            track = Track(container)
            assert track.end_s(duration_s) == pytest.approx(duration_s, abs=0.002)
            assert track.end_s(60) == pytest.approx(duration_s, abs=0.002)
            assert track.end_s(4) > 5
            for start in (100_001, 4000, 50_000):
                assert np.abs(track.read(start, start + 20_000) - whole[start : start + 20_000]).mean() < 0.01
            assert not track.read(200_000, 210_000).any()
