import io
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks.in_memory import decode_bytes
from ray_ser.audio import formats
from ray_ser.errors import RecordingError
from tests.audio.sounds import pitch, pitches, tones, wav, with_av, with_soundfile

BY_SOUNDFILE = [
    *(("WAV", subtype, 2) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
    *(("WAV", subtype, 2) for subtype in ("ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM")),
    ("WAV", "GSM610", 1),
    *((container, "PCM_16", 2) for container in ("WAVEX", "RF64", "W64", "AIFF", "FLAC", "NIST")),
    ("NIST", "ULAW", 2),
    ("AU", "ULAW", 2),
    ("OGG", "VORBIS", 2),
]
BY_AV = [
    ("wav", "g726", 1, 8000, 32000),
    ("mp3", "libmp3lame", 2, 8000, 32000),
    ("ogg", "libopus", 2, 16000, 32000),
    ("webm", "libopus", 2, 48000, 32000),
    ("asf", "wmav2", 2, 16000, 48000),
    ("adts", "aac", 2, 16000, 48000),
    ("ipod", "aac", 2, 16000, 48000),
]


def code(data, name=""):
    with pytest.raises(RecordingError) as caught:
        decode_bytes(data, name)
    return caught.value.code


def check_whole_and_cut(data, channels):
    audio = decode_bytes(data)
    assert pitches(audio) == [400, 900][:channels]
    assert audio.info.duration_s == pytest.approx(8, abs=0.2)
    assert audio.samples == pytest.approx(audio.info.duration_s * 16000, abs=1)
    assert not audio.info.truncated
    cut = decode_bytes(data[: len(data) * 4 // 5 + 3])
    assert cut.info.truncated
    assert 1 < cut.info.duration_s < 7


@pytest.mark.parametrize(("container", "subtype", "channels"), BY_SOUNDFILE)
def test_formats_that_soundfile_writes(container, subtype, channels):
    samples = tones(400, 900, seconds=8)[:, :channels]
    check_whole_and_cut(with_soundfile(samples, 8000, container, subtype), channels)


@pytest.mark.parametrize(("container", "codec", "channels", "rate", "bit_rate"), BY_AV[:-1])
def test_formats_that_ffmpeg_writes(container, codec, channels, rate, bit_rate):
    samples = tones(400, 900, seconds=8, rate=rate)[:, :channels]
    check_whole_and_cut(with_av(samples, rate, container, codec, bit_rate), channels)


def test_m4a_is_read_and_one_that_lost_its_index_is_corrupt():
    data = with_av(tones(400, 900, rate=16000), 16000, "ipod", "aac", 48000)
    assert pitches(decode_bytes(data)) == [400, 900]
    assert code(data[: len(data) // 2]) == "corrupt"


@pytest.mark.skipif(not shutil.which("sox"), reason="only sox writes these")
@pytest.mark.parametrize(("kind", "name"), [("amr-nb", "a.amr"), ("gsm", "a.GSM")])
def test_formats_that_sox_writes(kind, name):
    command = ["sox", "-t", "wav", "-", "-t", kind, "-"]
    made = subprocess.run(command, input=wav(400), capture_output=True)
    if made.returncode:
        pytest.skip(f"this sox cannot write {kind}")
    audio = decode_bytes(made.stdout, name)
    assert (pitches(audio), audio.info.duration_s, audio.info.truncated) == ([400], 2, False)


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.ulaw", "ULAW", 8000),
        ("a.UL", "ULAW", 8000),
        ("a.alaw", "ALAW", 8000),
        ("a.al", "ALAW", 8000),
        ("a.gsm", "GSM610", 8000),
        ("a.sln", "PCM_16", 8000),
        ("a.sln16", "PCM_16", 16000),
        ("a.sln44", "PCM_16", 44100),
        ("a.vox", "VOX_ADPCM", 8000),
    ],
)
def test_headerless_formats(name, subtype, rate):
    audio = decode_bytes(with_soundfile(tones(400, rate=rate), rate, "RAW", subtype), name)
    assert (pitches(audio), audio.info.duration_s, audio.info.truncated) == ([400], 2, False)


def test_g722():
    audio = decode_bytes(with_av(tones(400, rate=16000), 16000, "g722", "g722"), "a.g722")
    assert (pitches(audio), audio.info.duration_s) == ([400], 2)


@pytest.mark.parametrize(
    ("name", "lead_in"),
    [("400.g729", b""), ("400-30ms.ilbc", b""), ("400-20ms.ilbc", b""), ("400-20ms.ilbc", b"#!iLBC20\n")],
)
def test_codecs_that_ffmpeg_cannot_write(name, lead_in):
    """A tone from bcg729 and RFC 3951's encoder, in 950 bytes, which either size of iLBC frame divides."""
    seconds = {"400.g729": 0.95, "400-30ms.ilbc": 0.57, "400-20ms.ilbc": 0.5}[name]
    audio = decode_bytes(lead_in + (Path(__file__).parent / "tones" / name).read_bytes(), name)
    assert (pitches(audio), audio.info.duration_s, audio.info.truncated) == ([400], seconds, False)


def test_the_content_outranks_the_name():
    assert pitches(decode_bytes(wav(400, 900), "a.ulaw")) == [400, 900]
    assert pitches(decode_bytes(wav(400, 900), "a.mp3")) == [400, 900]


@pytest.mark.parametrize(("rate", "channels"), [(6000, 1), (11025, 3), (44100, 8), (96000, 12)])
def test_any_rate_and_channel_count(rate, channels):
    wanted = [200 + 100 * channel for channel in range(channels)]
    audio = decode_bytes(with_soundfile(tones(*wanted, seconds=1, rate=rate), rate))
    assert (pitches(audio), audio.samples, audio.info.sample_rate) == (wanted, 16000, rate)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 640])
def test_a_wav_whose_header_was_never_finalised_is_read_whole(size):
    data = bytearray(wav(400, 900))
    data[4:8] = data[40:44] = struct.pack("<I", size)
    info = decode_bytes(bytes(data)).info
    assert (info.duration_s, info.truncated) == (2, False)


def test_a_chunk_after_the_samples_is_not_sound():
    assert decode_bytes(wav(400) + b"LIST" + struct.pack("<I", 8000) + bytes(8000)).info.duration_s == 2


def test_a_pause_in_the_packets_keeps_later_times():
    audio = decode_bytes(with_av(tones(400, rate=48000), 48000, "webm", "libopus", pause_s=5))
    assert audio.info.duration_s == pytest.approx(7, abs=0.05)
    assert np.abs(audio.read(0, 32000, 80000)).max() < 1e-4
    assert not audio.info.truncated


def test_joined_mp3_files_of_two_rates_keep_their_pitch():
    first, second = (with_av(tones(400, rate=rate), rate, "mp3", "libmp3lame") for rate in (8000, 22050))
    audio = decode_bytes(first + second)
    assert audio.info.duration_s == pytest.approx(4, abs=0.4)
    assert pitch(audio.read(0, 40000, 56000)) == 400


@pytest.mark.parametrize(
    ("data", "name", "expected"),
    [
        (b"", "a.wav", "empty"),
        (wav(400, seconds=0), "a.wav", "empty"),
        (wav(400)[:30], "a.wav", "corrupt"),
        (wav(400)[:44], "a.wav", "corrupt"),
        (b"<html>Access denied</html>", "a.mp3", "not_audio"),
        (b"no such call\n" * 99, "a.ulaw", "not_audio"),
        (np.random.default_rng(0).bytes(50_000), "a.mp3", "not_audio"),
        (bytes(50_000), "a.wav", "not_audio"),
        (bytes(50_000), "a.raw", "raw_format_needed"),
        (with_soundfile(np.array([0, np.nan] * 999), subtype="FLOAT"), "a.wav", "invalid_samples"),
        (with_soundfile(np.array([0, np.inf] * 999), subtype="FLOAT"), "a.wav", "invalid_samples"),
        (with_soundfile(np.zeros((99, 33))), "a.wav", "too_many_channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_recording_has_a_stable_code(data, name, expected):
    assert code(data, name) == expected


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(wav(400))
    # The accent keeps these from being refused as plain text, so that they reach FFmpeg.
    concat = "ffconcat version 1.0\n# é\nfile other.wav\n"
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,é\nother.wav\n#EXT-X-ENDLIST\n"
    assert [code(text.encode(), "a.wav") for text in (concat, hls)] == ["not_audio"] * 2


@pytest.mark.parametrize("container", ["wav", "adts"])
def test_the_length_limit_holds_with_and_without_a_stated_length(monkeypatch, container):
    data = with_av(tones(400, 900), 8000, container, "pcm_s16le" if container == "wav" else "aac")
    monkeypatch.setattr(formats, "MAX_CHANNEL_HOURS", 3 / 3600)
    assert code(data) == "too_long"


def test_damage_anywhere_gives_finite_audio_or_a_recording_error():
    random = np.random.default_rng(1)
    files = [with_av(tones(400, seconds=0.5, rate=r), r, c, codec, b) for c, codec, _, r, b in BY_AV]
    files += [with_soundfile(tones(400, seconds=0.5), 8000, c) for c in ("WAV", "FLAC", "AU", "NIST")]
    outcomes = set()
    for data in files * 12:
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[random.integers(0, random.choice([64, len(data)]), 4)] = random.integers(0, 256, 4)
        try:
            audio = decode_bytes(damaged.tobytes())
        except RecordingError:
            outcomes.add("refused")
        else:
            assert np.isfinite(audio.read(0, 0, audio.samples)).all()
            outcomes.add("decoded")
    assert outcomes == {"refused", "decoded"}


def test_the_silence_that_a_phone_leaves_out_of_amr_keeps_its_length():
    speech, comfort_noise, nothing = b"\x04" + bytes(range(12)), b"\x44" + bytes(5), b"\x7c"
    pause = comfort_noise + nothing * 49
    data = b"#!AMR\n" + pause + speech * 50 + pause
    audio = decode_bytes(data)
    assert (audio.info.duration_s, audio.info.truncated) == (3, False)
    assert [audio.read(0, at + 2000, at + 14000).any() for at in (0, 16000, 32000)] == [False, True, False]
    assert decode_bytes(data + speech[:9]).info.truncated


def test_a_cut_in_an_mp3_that_does_not_state_its_length():
    bare = with_av(tones(400), 8000, "mp3", "libmp3lame", 32000).replace(b"Info", bytes(4))
    assert decode_bytes(bare[:-700]).info.truncated
    assert not any(decode_bytes(data).info.truncated for data in (bare, bare + bytes(700), bare * 2))


def test_a_title_that_is_not_utf8_does_no_harm():
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 8000, 1, format="WAV") as sound:
        sound.title = "Caller"
        sound.write(np.zeros(8000))
    audio = decode_bytes(file.getvalue().replace(b"Caller", "Müller".encode("latin-1")))
    assert audio.info.duration_s == 1
