"""Run the app on loopback until it is stopped."""

import errno
import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from ray_ser.errors import UsageError
from ray_ser.review.app import make_app
from ray_ser.review.desk import Desk
from ray_ser.review.gate import Tokens
from ray_ser.storage.failures import PATIENCE_VARIABLE

USUAL_PORT = 8470
"""The same from one day to the next, so that bookmarks last."""


def serve(
    open_desk: Callable[[], Desk], port: int | None, browser: bool, announce: Callable[[str], None]
) -> None:
    # Someone is waiting at a page, and would rather hear of an outage than sit it out.
    os.environ.setdefault(PATIENCE_VARIABLE, "5")
    with _listen(port) as listener:
        tokens, address = Tokens(), f"http://127.0.0.1:{listener.getsockname()[1]}/?token="
        app = make_app(open_desk(), tokens)
        # An access log would hold the token, and what people search for.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        announce(address + tokens.printed)
        if browser:
            threading.Thread(
                target=webbrowser.open, args=[address + tokens.for_one_visit()], daemon=True
            ).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        raise UsageError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
