import io
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ray_ser.inputs.parquet_files import records
from ray_ser.storage.parquet import ParquetFile
from ray_ser.tables.selection import Selection, select


@pytest.mark.parametrize(
    "read",
    [
        lambda parquet: select(parquet, Selection(["text", "start_s"], recordings=["a"]), "segments"),
        lambda parquet: select(parquet, Selection(["text", "start_s"]), "segments"),
        lambda parquet: list(records(parquet)),
    ],
)
def test_no_thread_of_arrows_touches_a_python_file(read):
    """One that did could hang the process as it exits."""
    threads = set()

    class Watched(io.BytesIO):
        def read(self, *size):
            threads.add(threading.get_ident())
            return super().read(*size)

    file = Watched()
    pq.write_table(pa.table({"recording_id": ["a"], "text": ["Hello"], "start_s": [1.0]}), file)
    assert len(read(ParquetFile(file))) == 1
    assert threads == {threading.get_ident()}
