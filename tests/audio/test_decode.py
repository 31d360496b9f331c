import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading

import numpy as np
import pytest

from benchmarks.in_memory import decode_bytes
from ray_ser.audio.decode import Decoder
from ray_ser.errors import RecordingError, StorageError, UsageError
from tests.audio.sounds import pitches, tones, wav, with_soundfile


@pytest.fixture
def call(tmp_path):
    path = tmp_path / "appel #1 [50%] é.WAV"
    path.write_bytes(wav(400, 900, seconds=20))
    return path


@pytest.fixture(scope="module")
def decoder():
    with Decoder("s16be:16000:2") as decoder:
        yield decoder


def test_the_child_gives_the_same_samples_and_leaves_no_file(decoder, call, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    expected = decode_bytes(call.read_bytes())
    with decoder.decode(call, call.name) as first, decoder.decode(call, call.name) as second:
        call.unlink()
        assert list(tmp_path.iterdir()) == []
        assert (first.info, first.samples) == (expected.info, expected.samples)
        for span in [(0, 10**9), (123, 4567), (319_990, 320_010), (400_000, 500_000)]:
            np.testing.assert_array_equal(second.read(1, *span), expected.read(1, *span))


def test_a_raw_file_is_read_in_the_stated_format(decoder, tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes(with_soundfile(tones(400, 900, rate=16000), 16000, "RAW", endian="BIG"))
    with decoder.decode(path, path.name) as audio:
        assert (pitches(audio), audio.info.duration_s) == ([400, 900], 2)


def test_only_a_vox_format_changes_the_rate_of_a_vox_file(decoder, tmp_path):
    path = tmp_path / "a.vox"
    path.write_bytes(with_soundfile(tones(300, rate=6000), 6000, "RAW", "VOX_ADPCM"))
    with Decoder("vox:6000") as slow:
        assert [pitches(each.decode(path, path.name)) for each in (slow, decoder)] == [[300], [400]]


@pytest.mark.parametrize("text", ["mp3", "s16le:fast", "s16le:8", "s16le:8000:0", "gsm:16000", "u8:8000:1:1"])
def test_a_wrong_raw_format_is_refused_at_once(text):
    with pytest.raises(UsageError, match="raw format"):
        Decoder(text)


def test_a_file_past_the_size_limit_is_refused_unread(decoder, call):
    os.truncate(call, 9 * 2**30)
    with pytest.raises(RecordingError, match="limit is 8 GiB"):
        decoder.decode(call, call.name)


@pytest.mark.parametrize(("crash", "expected"), [(True, "decoder_crashed"), (False, "decoder_timeout")])
def test_a_crash_or_a_hang_costs_one_recording(call, crash, expected):
    with Decoder(timeout_s=2) as decoder:
        decoder.decode(call, call.name).close()
        child = decoder._child.process
        child.send_signal(signal.SIGSTOP)
        if crash:
            threading.Timer(0.1, child.kill).start()
        with pytest.raises(RecordingError) as caught:
            decoder.decode(call, call.name)
        assert caught.value.code == expected
        assert child.poll() is not None
        with decoder.decode(call, call.name) as audio:
            assert audio.info.duration_s == 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_not_the_recordings_fault(call):
    with Decoder() as decoder:
        decoder.decode(call, call.name).close()
        resource.prlimit(decoder._child.process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        with pytest.raises(StorageError, match="cannot decode"):
            decoder.decode(call, call.name)


def test_the_child_ends_with_a_killed_parent(call):
    # The child inherits the pipe's other end, so the read ends only when both processes have.
    script = """
import os, pathlib, subprocess, sys
from ray_ser.audio.decode import Decoder
subprocess.DEVNULL = None
decoder = Decoder()
print(decoder.decode(pathlib.Path(sys.argv[1]), "a.wav").samples, "torch" in sys.modules, flush=True)
os.kill(os.getpid(), 9)
"""
    result = subprocess.run([sys.executable, "-c", script, call], stdout=subprocess.PIPE, timeout=60)
    assert (result.returncode, result.stdout) == (-9, b"320000 False\n")
