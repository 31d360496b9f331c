"""Build inputs, on disk or in a bucket."""

import io
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from ray_ser.errors import RecordingError
from ray_ser.inputs.fetching import open_recordings
from ray_ser.storage.filesystem import write_bytes


def put(root, files):
    for name, content in files.items():
        write_bytes(f"{root}/{name}", content.encode() if isinstance(content, str) else content)


def tar(files, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*sheets, formats=None):
    """Each sheet is a list of rows. `formats` gives number formats by cell, for the last sheet."""
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def parquet(rows, metadata=None):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), buffer, row_group_size=2)
    return buffer.getvalue()


def contents(recordings, root):
    """Each recording's bytes, or its error's code, by its source below `root`."""
    found = [
        (
            each.source.removeprefix(f"{root}/"),
            file.code if isinstance(file, RecordingError) else file.read_bytes(),
        )
        for each, file in open_recordings(list(recordings))
    ]
    assert len(found) == len(dict(found))
    return dict(found)
