"""Let a signal end a run, but not in the middle of a commit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ray_ser.errors import RaySerError


class Terminated(RaySerError):
    exit_status = 128 + signal.SIGTERM


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """SIGTERM unwinds the block as Ctrl-C does, which libraries let through, and leaves it as Terminated."""
    received = False

    def interrupt(*_: object) -> None:
        nonlocal received
        # A scheduler may signal both the process and its group. The second must not cut the clean-up short.
        if not received:
            received = True
            raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    except BaseException:
        if received:
            raise Terminated("stopped by SIGTERM; finished work is kept") from None
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def unwinding_before_sigterm() -> Iterator[None]:
    """For a caller with no handler of its own: SIGTERM ends the process as usual, but after the clean-up."""
    if not _is_main_thread() or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    try:
        with stopping_on_sigterm():
            yield
    except Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise


@contextmanager
def undisturbed() -> Iterator[None]:
    """SIGTERM and Ctrl-C take effect when the block ends."""
    numbers = (signal.SIGINT, signal.SIGTERM) if _is_main_thread() else ()
    held: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in numbers
        if signal.getsignal(number) is not None  # Python could not put such a handler back.
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _is_main_thread() -> bool:
    """Only it may set handlers, and only it is interrupted."""
    return threading.current_thread() is threading.main_thread()
