"""The only package that imports Ray.

Ray reads these settings when it is imported, so they are made here, before any module of this package runs.
"""

import os

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("RAY_DATA_DISABLE_PROGRESS_BARS", "1")
if os.environ.get("RAY_ADDRESS", "local") in ("", "local"):
    # Despite its name, this keeps Ray on loopback on Linux too. A driver that joins a cluster needs it on.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
