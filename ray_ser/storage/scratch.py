"""The temporary folder, which holds decoded audio, the plan and a private Ray's files."""

import os
import shutil
import tempfile
from pathlib import Path

from ray_ser.errors import StorageError

LEAST_FREE_BYTES = 32 * 2**20
"""Enough for Ray to start, and for a few minutes of decoded audio."""


def check_scratch(*others: str) -> None:
    """Raise StorageError if the temporary folder, or one of the others, is all but full."""
    # Python passes over a full TMPDIR, and calls would then go where the user did not send them.
    named = os.environ.get("TMPDIR")
    for folder in (named if named and Path(named).is_dir() else tempfile.gettempdir(), *others):
        if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
            raise StorageError(
                f"the temporary folder {folder} is full ({free / 2**20:.0f} MiB free); "
                "make room there, or set TMPDIR to another"
            )
