"""Join a Ray cluster, or start a private one that stays on this machine."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
import ray.data
from ray._private import ray_constants, worker
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from ray_ser.distributed import names_cluster
from ray_ser.distributed.worker_errors import original_errors
from ray_ser.errors import RaySerError, UsageError
from ray_ser.storage.scratch import check_scratch

OBJECT_STORE_BYTES = 512 * 2**20

_LONGEST_TEMP_ROOT = 24
"""Ray puts its sockets some 80 characters below this folder, and a socket's path may have 103."""


def joins_cluster() -> bool:
    """Whether `connect` will use a Ray that it did not start."""
    return ray.is_initialized() or names_cluster()


@contextmanager
def connect(cpus: int | None = None) -> Iterator[None]:
    """Run the block with Ray. `cpus` sizes a private Ray, and means nothing to a cluster.

    A RaySerError raised in a worker leaves the block as itself.
    """
    with ExitStack() as stack:
        if not ray.is_initialized():
            # First in and last out, because Ray prints the notices that it held back when it shuts down.
            if not _verbose():
                stack.enter_context(_quiet())
            stack.enter_context(_joined() if joins_cluster() else _private(cpus))
        # Otherwise Ray Data wraps a worker's exception in one that loses it on the way to the driver.
        ray.data.DataContext.get_current().raise_original_map_exception = True
        stack.enter_context(original_errors())
        yield


def _verbose() -> bool:
    return os.environ.get("RAY_SER_VERBOSE", "0") not in ("", "0")


@contextmanager
def _quiet() -> Iterator[None]:
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("ray", "ray.data", "ray.train")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        # The raylet's notices, such as a retry after a lost node, ignore `log_to_driver`.
        stack.enter_context(mock.patch.object(worker, "_worker_logs_enabled", False))
        yield


def _init(address: str, **options: Any) -> None:
    with _own_signals():
        if _verbose():
            ray.init(address, **options)
            return
        # Ray's C++ side copies harmless errors to the terminal unless its level is raised, and then it
        # announces the new level there.
        with _environment({"RAY_BACKEND_LOG_LEVEL": "fatal"}), _stderr_discarded():
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """`mock.patch.dict` ends by emptying the environment, when another thread may look for S3's endpoint."""
    earlier = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - earlier.keys():
            os.environ.pop(name, None)
        os.environ.update(earlier)


@contextmanager
def _own_signals() -> Iterator[None]:
    """On SIGTERM Ray would print a native trace, and end its daemons while the driver still uses them."""
    with (
        mock.patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        mock.patch("ray._private.utils.set_sigterm_handler"),
    ):
        yield


@contextmanager
def _stderr_discarded() -> Iterator[None]:
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _joined() -> Iterator[None]:
    address = os.environ["RAY_ADDRESS"]
    if "://" in address:
        raise UsageError(
            f"RAY_ADDRESS is {address}: send the work there with `ray job submit`, "
            "or unset RAY_ADDRESS to run on this machine"
        )
    try:
        _init(address)
    except (ConnectionError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise RaySerError(f"cannot join the Ray cluster at {address}: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _private(cpus: int | None) -> Iterator[None]:
    root = tempfile.gettempdir()
    root = root if len(root) <= _LONGEST_TEMP_ROOT else "/tmp"
    check_scratch(root)
    with ExitStack() as stack:
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="ray-ser-", dir=root, ignore_cleanup_errors=True)
        )
        stack.enter_context(_blaming_a_full_disk(root))
        # Without this file in its HOME, Ray asks the cloud metadata addresses which cloud it is on.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}\n")
        daemon_environment = {
            "HOME": folder,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            # At Ray's default of 15, any other busy program on the machine all but stops the run.
            "RAY_worker_niceness": "0",
            # Workers started ahead would have the daemons' HOME, so no task could use them.
            "RAY_enable_worker_prestart": "0",
            "RAY_prestart_worker_first_driver": "0",
        }
        worker_environment = {"HOME": str(Path.home())}
        # The caller may have imported Ray before this package could set the variable behind this constant.
        stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        tokens = AuthenticationTokenLoader.instance()
        tokens.reset_cache()
        stack.callback(tokens.reset_cache)
        stack.callback(ray.shutdown)
        with _environment(daemon_environment), _without_idle_daemons():
            _init(
                "local",
                num_cpus=cpus or _pinned_cpus(),
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                runtime_env={"env_vars": worker_environment},
                _temp_dir=folder,
            )
        yield


@contextmanager
def _without_idle_daemons() -> Iterator[None]:
    """One machine needs no autoscaler and no server of usage statistics, and Ray has no option for either."""
    idle = ["start_monitor", "start_api_server", *([] if _verbose() else ["start_log_monitor"])]
    with mock.patch.multiple(Node, **dict.fromkeys(idle, mock.DEFAULT)):
        yield


@contextmanager
def _blaming_a_full_disk(root: str) -> Iterator[None]:
    """Ray's daemons fail in many ways when the disk fills up, and none of them says so."""
    try:
        yield
    except RaySerError:
        raise
    except Exception:
        check_scratch(root)
        raise


def _pinned_cpus() -> int | None:
    """The CPUs that `taskset` allows. Ray counts a container's quota by itself, but not these."""
    allowed = os.process_cpu_count() or 0
    return allowed if allowed < (os.cpu_count() or 0) else None
