"""Find a worker's own error inside the exceptions in which Ray delivers it."""

from collections.abc import Iterator
from contextlib import contextmanager

import ray

from ray_ser.errors import RaySerError


@contextmanager
def original_errors() -> Iterator[None]:
    """Raise a worker's RaySerError as itself, without the layers in which Ray wraps it."""
    try:
        yield
    except Exception as error:
        original = find_original(error)
        if original is None or original is error:
            raise
        vars(original).pop("__notes__", None)  # Advice on retry settings, from Ray Data.
        raise original from None


def find_original(error: BaseException) -> RaySerError | None:
    """The RaySerError inside an exception from Ray Core, Ray Data or Ray Train, if there is one."""
    pending: list[object] = [error]
    seen = set()
    while pending:
        current = pending.pop()
        if not isinstance(current, BaseException) or id(current) in seen:
            continue
        seen.add(id(current))
        # Ray's wrapper inherits from the class that it wraps, and its message is a traceback.
        if isinstance(current, RaySerError) and not isinstance(current, ray.exceptions.RayError):
            return current
        fields = vars(current)
        pending += [current.__cause__, fields.get("cause"), fields.get("controller_failure"), *current.args]
        pending += fields.get("worker_failures", {}).values()
    return None
