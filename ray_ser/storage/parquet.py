"""Parquet, decoded on the caller's thread."""

from functools import partialmethod

import pyarrow.parquet as pq


class ParquetFile(pq.ParquetFile):
    """Arrow's own threads free Python's buffers after a read has returned. If Python is exiting by then, they
    wait for its lock for ever, and the process never ends (apache/arrow#50482).
    """

    __init__ = partialmethod(pq.ParquetFile.__init__, pre_buffer=False)
    read = partialmethod(pq.ParquetFile.read, use_threads=False)
    read_row_group = partialmethod(pq.ParquetFile.read_row_group, use_threads=False)
    iter_batches = partialmethod(pq.ParquetFile.iter_batches, use_threads=False)
