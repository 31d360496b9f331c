import os

import numpy as np
import pytest

from ray_ser.audio.decode import Decoder
from ray_ser.errors import RecordingError
from ray_ser.inputs.decoding import decode_all_stored, decode_recordings, decode_stored
from ray_ser.inputs.listing import list_recordings
from ray_ser.inputs.pairs import files_of, join_sides, joined
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.stored import open_stored
from ray_ser.records import SAMPLE_RATE
from tests.audio.sounds import pitches, tones, wav, with_soundfile
from tests.trees import put, tar, zipped

SIDES = {"a-in.wav": wav(300), "a-out.wav": wav(700)}


@pytest.fixture(scope="module")
def decoder():
    with Decoder() as decoder:
        yield decoder


def heard(root, decoder):
    """Each call's pitches, or its error's code."""
    return {
        call.source.removeprefix(f"{root}/"): audio.code
        if isinstance(audio, RecordingError)
        else pitches(audio)
        for call, audio in decode_recordings(list(list_recordings(str(root))), decoder)
    }


def test_which_names_are_one_call(tmp_path):
    names = """a-in.wav a-in.mp3 a-j-in.gsm a-j-out.gsm a-k/x.wav a-mix.wav a-out.mp3 a-out.wav a.wav
    B-IN.WAV B-OUT.WAV c-in.ulaw c-out.alaw d-in.wav e/d-out.wav f-in.wav f-in.mp3 f-out.gsm
    login.wav logout.wav"""
    put(tmp_path, dict.fromkeys(names.split(), b"1"))
    calls = list(list_recordings(str(tmp_path)))
    assert {call.source.removeprefix(f"{tmp_path}/") for call in calls if call.sides} == {
        "a-in.wav + a-out.wav",
        "a-in.mp3 + a-out.mp3",
        "a-j-in.gsm + a-j-out.gsm",
        "B-IN.WAV + B-OUT.WAV",
        "c-in.ulaw + c-out.alaw",
    }
    files = [file for call in calls for file in files_of(call.source)]
    assert sorted(files) == sorted(f"{tmp_path}/{name}" for name in names.split())
    assert all(call.replaces == files_of(call.source) for call in calls if call.sides)


def test_a_file_without_a_partner_does_not_wait_for_the_end_of_the_listing():
    remaining = iter([Recording(f"/calls/{number:03}-in.wav", "", 1) for number in range(100)])
    next(join_sides(remaining, is_sorted=True))
    assert len(list(remaining)) == 98


@pytest.mark.parametrize(
    "files",
    [
        ("/a/Tom + Ann-in.wav", "/a/Tom + Ann-out.wav"),
        ("s3://b/x + y/1", "/a/2"),
        ("/a/1", "/a/2"),
        ("/a/x.wav + y-in.wav", "/a/x.wav + y-out.wav"),
        ("/s.tar#a-in.wav", "/s.tar#a-out.wav"),
    ],
)
def test_a_joined_source_names_its_files(files):
    assert files_of(joined(*(Recording(file, "", 1) for file in files)).source) == files


def test_the_version_follows_either_file(tmp_path):
    versions = set()
    for files in (SIDES, {"a-in.wav": b"1"}, {"a-out.wav": b"1"}):
        put(tmp_path, files)
        versions |= {call.version for call in list_recordings(str(tmp_path))}
    assert len(versions) == 3


def test_sides_of_unequal_length_and_rate_start_together(s3_bucket, decoder):
    put(s3_bucket, {"a-in.flac": with_soundfile(tones(300, seconds=1, rate=22_050), 22_050, "FLAC")})
    put(s3_bucket, {"a-out.wav": wav(700, seconds=17)})
    [call] = list_recordings(s3_bucket)
    with decode_stored(call.source, decoder) as audio:
        assert (pitches(audio), audio.info.duration_s, audio.info.channels) == ([300, 700], 17, 2)
        assert (audio.info.sample_rate, audio.info.codec) == (8000, "flac+pcm_s16le")
        left = audio.read(0, 0, audio.samples)
        assert np.abs(left[: SAMPLE_RATE // 10]).max() > 0.2
        assert not left[SAMPLE_RATE:].any()


@pytest.mark.parametrize(("name", "pack"), [("s.tar", tar), ("s.zip", zipped)])
def test_sides_that_lie_far_apart_in_a_shard(tmp_path, decoder, name, pack):
    files = {"d/a-out.wav": wav(700), "b-in.wav": wav(400), "c.wav": wav(900), "d/a-in.wav": wav(300)}
    put(tmp_path, {name: pack(files | {"b-out.wav": wav(800)})})
    assert heard(tmp_path, decoder) == {
        f"{name}#d/a-in.wav + a-out.wav": [300, 700],
        f"{name}#b-in.wav + {name}#b-out.wav": [400, 800],
        f"{name}#c.wav": [900],
    }


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (wav(700, seconds=0), [300, 0]),
        (wav(300), [300]),
        (wav(700, 700), [300, 700]),
        (wav(0, 700), [300, 700]),
        (wav(500, 700), "not_one_side"),
        (b"", "empty"),
        (b"not audio at all", "not_audio"),
    ],
    ids=["bare header", "a copy", "two copies", "one silent", "stereo", "no bytes", "text"],
)
def test_an_odd_side(tmp_path, decoder, right, expected):
    put(tmp_path, SIDES | {"a-out.wav": right})
    assert heard(tmp_path, decoder) == {"a-in.wav + a-out.wav": expected}


def test_audio_is_found_again_from_its_source(tmp_path, decoder):
    odd = {"x.wav + y.wav": wav(400), os.fsdecode(b"caf\xe9.wav"): wav(500), "s.tar": tar(SIDES)}
    put(tmp_path, SIDES | odd)
    sources = [call.source for call in list_recordings(str(tmp_path))]
    found = {source: pitches(audio) for source, audio in decode_all_stored(sources, decoder)}
    assert [found[source] for source in sources] == [[300, 700], [500], [300, 700], [400]]
    for source in (sources[0], sources[2]):
        with open_stored(source) as files:
            assert [file.read() for file, _ in files] == list(SIDES.values())
    (tmp_path / "a-out.wav").unlink()
    with pytest.raises(RecordingError, match="a-out.wav: the file does not exist"):
        decode_stored(sources[0], decoder)
