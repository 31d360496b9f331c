"""The only package that imports Ray.

Ray reads these settings when it is imported, so they are made here, before any module of this package runs.
"""

import os


def names_cluster() -> bool:
    """A submitted job always has RAY_ADDRESS."""
    return os.environ.get("RAY_ADDRESS", "local") not in ("", "local")


def hide_gpus() -> None:
    """For a CPU worker. Or all those on a machine would crowd onto a GPU that none of them reserved."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("RAY_DATA_DISABLE_PROGRESS_BARS", "1")
if not names_cluster():
    # Despite its name, this keeps Ray on loopback on Linux too. A driver that joins a cluster needs it on.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
