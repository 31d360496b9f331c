import io
import subprocess
import tarfile

import numpy as np
import pytest
import soundfile

from ray_ser.records import Word
from ray_ser.storage.filesystem import write_bytes


def heard(client, path):
    """Each tenth of a second's loudest sample."""
    answer = client.get(f"/calls/{path}")
    assert answer.status_code == 200, answer.text
    waveform, rate = soundfile.read(io.BytesIO(answer.content))
    return np.abs(waveform[: len(waveform) // (rate // 10) * (rate // 10)]).reshape(-1, rate // 10).max(1)


def assert_secret_is_silent(levels, start_s=0):
    at = round(10 * (12 - start_s))
    assert not levels[at - 2 : at + 14].any()
    assert levels[: at - 4].min() > 0.1 and levels[at + 16 :].min() > 0.1


def add_secret(site, source, secret="[number]", **columns):
    words = [Word("my", 10, 11, 1), Word("card", 11, 12, 1), Word(secret, 12, 13, 1), Word("yes", 13, 16, 1)]
    return site.tables.add(source, site.tables.turn(10, 16, words=tuple(words)), **columns)


def test_a_masked_word_is_silent_in_the_call_and_in_its_turn(client, site):
    levels = heard(client, f"{site.worst}/audio.wav?unmasked=1")
    assert len(levels) == 600
    assert_secret_is_silent(levels)
    assert_secret_is_silent(heard(client, f"{site.worst}/turns/0-10000/audio.wav"), 10)


def test_so_is_a_number_that_the_tables_hold_in_full(client, site):
    call = add_secret(site, site.record("full.wav"), "4532015112830366", stored_text="full")
    assert_secret_is_silent(heard(client, f"{call}/audio.wav"))
    client.put(f"/calls/{call}/turns/0-10000/label", json={"label": "happy"})
    assert '"my card [number] yes"' in (site.folder / "output/labels/labels.csv").read_text()


def test_a_name_is_silent_where_the_page_hides_it(client, site):
    hidden, shown = (
        add_secret(site, site.record(f"{n}.wav"), name) for n, name in enumerate(["[name]", "Okafor"])
    )
    assert_secret_is_silent(heard(client, f"{hidden}/audio.wav"))
    assert heard(client, f"{shown}/audio.wav").all()


def test_turns_without_a_transcript_are_heard_only_on_request(client, site):
    call = site.tables.add(site.record("wordless.wav"), site.tables.turn(10, 16, text=None))
    assert "Play it unmasked" in client.get(f"/calls/{call}").text
    assert not heard(client, f"{call}/audio.wav")[100:160].any()
    assert heard(client, f"{call}/audio.wav?unmasked=1").all()


def test_ranges_are_parts_of_the_whole(client, site):
    address = f"/calls/{site.worst}/audio.wav"
    whole = client.get(address).content
    for wanted, part in {"0-1": whole[:2], "33-700000": whole[33:700001], "-7": whole[-7:]}.items():
        answer = client.get(address, headers={"Range": f"bytes={wanted}"})
        assert (answer.status_code, answer.content) == (206, part)
    assert client.get(address, headers={"Range": f"bytes={len(whole)}-"}).status_code == 416


def test_pairs_shards_and_s3(client, site, s3_bucket):
    both, rate = soundfile.read(site.folder / "worst.wav")
    soundfile.write(site.folder / "a-in.wav", both[:, 0], rate)
    soundfile.write(site.folder / "a-out.wav", both[: 30 * rate, 1], rate)
    with tarfile.open(site.folder / "calls.tar", "w") as shard:
        shard.add(site.folder / "worst.wav", "a.wav")
    write_bytes(f"{s3_bucket}/a.wav", (site.folder / "worst.wav").read_bytes())
    for source in (
        f"{site.folder}/a-in.wav + a-out.wav",
        f"{site.folder}/calls.tar#a.wav",
        f"{s3_bucket}/a.wav",
    ):
        assert_secret_is_silent(heard(client, f"{add_secret(site, source)}/audio.wav"))


def test_a_file_whose_timestamps_start_again_is_decoded_whole(client, site):
    half = site.folder / "half.opus"
    try:
        subprocess.run(["ffmpeg", "-v", "error", "-i", site.record("half.wav", 9), half], check=True)
    except FileNotFoundError:
        pytest.skip("no ffmpeg on PATH")
    (site.folder / "chained.opus").write_bytes(2 * half.read_bytes())
    call = add_secret(site, site.folder / "chained.opus", duration=18)
    assert_secret_is_silent(heard(client, f"{call}/audio.wav"))


def test_audio_that_is_gone_or_changed_is_explained(client, site):
    heard(client, f"{site.worst}/audio.wav")
    site.record("worst.wav", 61)
    for call, cause in ((site.gone, "does not exist"), (site.worst, "has changed since it was scored")):
        assert client.get(f"/calls/{call}").status_code == 200
        answer = client.get(f"/calls/{call}/audio.wav")
        assert answer.status_code == 404 and cause in answer.json()["message"]
