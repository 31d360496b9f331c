from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.storage.conditional import Files
from ray_ser.storage.filesystem import write_bytes
from ray_ser.tables.forget import forget


def put(client, call, turn, label, **more):
    return client.put(f"/calls/{call}/turns/0-{turn}/label", json={"label": label, **more})


def examples(folder):
    return [example for shard in list_example_shards([str(folder)]) for example in read_examples(shard)]


def test_the_folder_is_training_data_and_its_clips_are_masked(client, site):
    put(client, site.worst, 10000, "happy")
    wordless = site.tables.add(site.record("wordless.wav"), site.tables.turn(20, 22, text=None))
    put(client, wordless, 20000, "angry")
    saved = put(client, site.worst, 40000, "angry").json()
    assert (saved["labels"], saved["agreed"]) == (3, 1)

    masked, uncopied, plain = examples(site.folder / "output/labels")
    found = [(each.label, len(each.waveform) / 16000) for each in (masked, uncopied, plain)]
    assert found == [("happy", 6), ("angry", 2), ("angry", 18)]
    assert not masked.waveform[32_000:48_000].any() and masked.waveform[:16_000].any()
    for example in (uncopied, plain):
        assert np.abs(np.fft.rfft(example.waveform[:16_000])).argmax() == 700
    assert len(list((site.folder / "output/labels/clips").iterdir())) == 2


def test_two_servers_share_the_labels_and_an_undo_spares_a_later_label(site):
    one, other = site.client(), site.client()
    work = [(one, 5000), (other, 10000), (one, 40000)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda each: put(each[0], site.worst, each[1], "happy"), work))
    assert put(other, site.worst, 5000, "angry").json()["previous"] == "happy"
    assert "another tab" in put(one, site.worst, 5000, None, undoing="happy").json()["message"]
    assert put(other, site.worst, 10000, None, undoing="happy").json()["labels"] == 2
    assert sorted(each.label for each in examples(site.folder / "output/labels")) == ["angry", "happy"]
    assert len(list((site.folder / "output/labels/clips").iterdir())) == 2


def test_the_queue_starts_with_the_least_sure_turn_that_has_no_label(client, site):
    def first():
        return client.get("/label").text.split('<article data-path="')[1].split('"')[0]

    assert first() == f"/calls/{site.worst}/turns/0-5000"
    put(client, site.worst, 5000, "neutral")
    assert first() != f"/calls/{site.worst}/turns/0-5000"
    assert "1 of 1 label" in client.get("/label").text


def test_what_cannot_be_labelled_says_why(client, site):
    answers = {
        "no label “bored”": put(client, site.worst, 5000, "bored"),
        "no such turn": put(client, site.worst, 5001, "happy"),
        "does not exist": put(client, site.gone, 1000, "happy"),
        "not scored": client.put(f"/calls/{site.worst}/turns/1-0/label", json={"label": "happy"}),
    }
    assert all(cause in answer.json()["message"] for cause, answer in answers.items())
    assert not (site.folder / "output/labels/labels.csv").exists()


def test_a_sheet_that_someone_has_edited_keeps_their_rows(client, site):
    sheet = site.folder / "output/labels/labels.csv"
    write_bytes(str(sheet), b"Path;Label;Remark\r\nclips/mine.wav;sad;loud\r\nclips/later.wav;;\r\n")
    put(client, site.worst, 5000, "happy")
    header, mine, later, new = sheet.read_text("utf-8-sig").replace('"', "").splitlines()
    assert header.endswith(",remark") and mine.startswith("clips/mine.wav,sad,") and mine.endswith(",loud")
    assert later.startswith("clips/later.wav,,") and ",happy," in new


def test_an_output_that_cannot_be_written_is_labelled_elsewhere(site):
    # Permissions would not stop root.
    write_bytes(f"{site.tables.location}/_state/labels", b"")
    client = site.client(labels=str(site.folder / "mine"))
    assert put(client, site.worst, 5000, "happy").json()["labels"] == 1
    assert "`forget` will not find" in client.app.state.desk.labels.warning


@pytest.mark.parametrize(("where", "elsewhere"), [("site", True), ("s3_site", False)])
def test_forget_takes_a_call_from_the_labels_and_from_the_running_app(where, elsewhere, request):
    site = request.getfixturevalue(where)
    output = site.tables.location
    write_bytes(f"{output}/_state/state.json", b'{"format": 1, "holder": null, "saves": 1, "last_part": 9}')
    folder = str(site.folder / "mine") if elsewhere else f"{output}/labels"
    client = site.client(labels=folder if elsewhere else None)
    for call, turn in ((site.worst, 5000), (site.odd, 1000)):
        put(client, call, turn, "happy")

    forget(output, [site.worst])
    assert [each.speaker for each in examples(folder)] == [f"call-{site.odd[:16]}-0"]
    assert len(Files(folder).names("clips")) == 1
    assert put(client, site.worst, 5000, "angry").status_code == 404
    assert client.get(f"/calls/{site.worst}/audio.wav").status_code == 404
    assert "No call matches" in client.get("/?q=account").text
