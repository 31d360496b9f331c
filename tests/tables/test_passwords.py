"""A password in a URL is not stored, and one that 0.2.0 stored is taken out."""

import re
import uuid
from datetime import date
from pathlib import Path

import pytest

from ray_ser.batch.nightly import run_night
from ray_ser.inputs import recording
from ray_ser.storage.filesystem import write_bytes
from ray_ser.tables.forget import forget
from tests.archive import CheapScorer, as_released, names, read_tables, score_inline, write_call


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("ftp://ann:p@ss:1@host:21/a@b.wav", "ftp://ann@host:21/a@b.wav"),
        ("HTTPS://ann@corp:pw@host/a.wav", "HTTPS://ann@corp@host/a.wav"),
        ("abfs://calls@account/09:30@x.wav", "abfs://calls@account/09:30@x.wav"),
        ("ftp://ann@host:21/a.wav", "ftp://ann@host:21/a.wav"),
    ],
)
def test_only_a_password_is_taken_from_a_name(url, shown):
    assert recording.printable(url) == shown


def test_an_output_of_0_2_0_loses_its_passwords_and_resumes(tmp_path, monkeypatch):
    url, out = f"memory://ann:hunter2@{uuid.uuid4().hex}", tmp_path / "out"

    def add(name, seed):
        write_bytes(f"{url}/{name}", Path(write_call(tmp_path / "one.wav", seed, 0.1)).read_bytes())

    def night(day):
        return run_night(url, str(out), date(2026, 3, day), 0, lambda listed: score_inline(listed, out))

    def stored():
        tables = "".join(rows.to_csv() for rows in read_tables(out).values())
        return tables + "".join(path.read_text() for path in out.glob("*/*.json"))

    for seed, name in enumerate(("a.wav", "b.wav", "c.wav")):
        add(name, seed)
    write_bytes(f"{url}/empty.wav", b"")
    with monkeypatch.context() as released:
        released.setattr(recording, "_PASSWORD", re.compile("(?!)()"))
        night(1)
    as_released(out)
    assert "hunter2" in stored()
    assert forget(str(out), [f"{url}/c.wav"]).recordings == 1
    before = read_tables(out)["segments"]

    summary, location = night(2)
    assert (summary.scored, summary.already_scored, summary.already_failed) == (1, 2, 1)
    assert '"origin": "2026-03-01"' in Path(location).read_text()
    assert "hunter2" not in stored()
    same = ["recording_id", "emotion", "text"]
    assert read_tables(out)["segments"][same][:4].equals(before[same])
    assert night(3)[0].planned == 0

    assert forget(str(out), [f"{url}/b.wav"]).recordings == 1
    assert score_inline(url, out, CheapScorer("newer"), on_change="rescore").scored == 3
    assert names(read_tables(out)["recordings"]) == ["a.wav", "b.wav", "c.wav"]
