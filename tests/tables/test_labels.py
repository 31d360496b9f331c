import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ray_ser.storage.conditional import Files
from ray_ser.storage.filesystem import read_bytes, write_bytes
from ray_ser.tables.labels import Erased, default_folder, edit_sheet, erase_labels, register

GONE, KEPT = "247e3f9d022feca0" + "0" * 16, "ad10ce8f1945f5fb" + "0" * 16
RELEASED = Path(__file__).parents[1] / "released/0.2.0/labels"


def test_rows_and_clips_go_from_the_default_folder_and_each_registered_one(tmp_path, s3_bucket):
    output = str(tmp_path / "output")
    folders = [default_folder(output), str(tmp_path / "mine"), f"{s3_bucket}/labels"]
    for folder in folders:
        register(output, folder)
        for file in RELEASED.rglob("*.*"):
            write_bytes(f"{folder}/{file.relative_to(RELEASED)}", file.read_bytes())
    register(output, str(tmp_path / "moved"))

    assert erase_labels(output, [GONE]) == Erased(6, [str(tmp_path / "moved")])
    header, _, second, _, fourth = (RELEASED / "labels.csv").read_bytes().splitlines(keepends=True)
    for folder in folders:
        assert read_bytes(f"{folder}/labels.csv") == header + second + fourth
        assert [name[:16] for name in Files(folder).names("clips")] == [KEPT[:16]] * 2


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_sheet_that_a_spreadsheet_saved_keeps_its_form(tmp_path, encoding):
    folder = shutil.copytree(RELEASED, tmp_path / "labels")
    gone, kept = (f'clips/{each[:16]}-0-1.wav;fâché;"two\r\nlines"\r\n' for each in (GONE, KEPT))
    (folder / "labels.csv").write_bytes(f"path;label;note\r\n{gone}{kept}".encode(encoding))
    assert erase_labels(str(tmp_path), [GONE]).labels == 1
    assert (folder / "labels.csv").read_bytes().decode(encoding) == f"path;label;note\r\n{kept}"


def test_an_output_without_labels_gains_no_folder(tmp_path):
    assert erase_labels(str(tmp_path), [GONE]) == Erased(0, [])
    assert not list(tmp_path.iterdir())


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: edit_sheet(str(tmp_path), lambda old: old + b"%d\n" % n), range(40)))
    assert sorted(map(int, (tmp_path / "labels.csv").read_text().split())) == list(range(40))
