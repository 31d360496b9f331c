"""The process that runs FFmpeg, so that a crash or a hang in it costs one recording.

A request is a JSON line with two descriptors: the recording, and the file for its samples. The replies
are JSON lines: {} for each step of progress, then one with `info`, `refused` or `disk`.
"""

import json
import resource
import signal
import socket
import sys
from dataclasses import asdict
from typing import Any

from ray_ser.audio.decode_stream import decode_stream
from ray_ser.audio.formats import parse_raw_format
from ray_ser.audio.resample import Block
from ray_ser.errors import RecordingError


def serve(parent: socket.socket) -> None:
    """Answer requests until the parent's end of the socket closes, as it does when the parent dies."""
    _send(parent, {})
    while True:
        line, descriptors, _, _ = socket.recv_fds(parent, 2**16, 2)
        if not line:
            return
        reply = _decode(parent, json.loads(line), *descriptors)
        signal.alarm(0)
        _send(parent, reply)


def _decode(parent: socket.socket, request: dict[str, Any], source_fd: int, spool_fd: int) -> dict[str, Any]:
    raw_format = parse_raw_format(request["raw_format"]) if request["raw_format"] else None
    # The alarm ends a hang inside FFmpeg even when no parent is left to do it.
    alarm_s = int(request["timeout_s"]) + 2
    signal.alarm(alarm_s)
    try:
        with open(source_fd, "rb") as source, open(spool_fd, "wb") as spool:

            def write(block: Block) -> None:
                spool.write(block.data)
                _send(parent, {})
                signal.alarm(alarm_s)

            return {"info": asdict(decode_stream(source, request["name"], raw_format, write))}
    except RecordingError as error:
        return {"refused": error.args}
    except OSError as error:
        return {"disk": str(error)}


def _send(parent: socket.socket, message: dict[str, Any]) -> None:
    parent.sendall(json.dumps(message).encode() + b"\n")


if __name__ == "__main__":
    # A core dump would leave a caller's voice on disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Ctrl-C reaches the whole process group, and must not look like a crash on the file in hand.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    serve(socket.socket(fileno=int(sys.argv[1])))
