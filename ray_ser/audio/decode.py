"""Decode recordings in a child process, which a bad file may crash or hang."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from ray_ser.audio.formats import extension, parse_raw_format
from ray_ser.errors import RaySerError, RecordingError, StorageError
from ray_ser.records import AudioInfo, Waveform

TIMEOUT_S = 30.0
"""How long the child may go without decoding anything. A long recording may take longer in all."""
START_TIMEOUT_S = 120.0


class DecodedAudio:
    """Samples in a temporary file that has no name, and so cannot outlive the process."""

    def __init__(self, info: AudioInfo, spool: IO[bytes]) -> None:
        self.info = info
        self._spool = spool
        self._stride = info.channels * np.dtype(np.float32).itemsize
        self.samples = os.fstat(spool.fileno()).st_size // self._stride

    def read(self, channel: int, start: int, stop: int) -> Waveform:
        start, stop = max(start, 0), min(stop, self.samples)
        waveform = np.empty(max(stop - start, 0), np.float32)
        step = 2**18
        for at in range(0, len(waveform), step):
            part = waveform[at : at + step]
            data = os.pread(self._spool.fileno(), len(part) * self._stride, (start + at) * self._stride)
            part[:] = np.frombuffer(data, np.float32).reshape(-1, self.info.channels)[:, channel]
        return waveform

    def close(self) -> None:
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Decoder:
    """Decodes one file at a time in a child process, which starts on first use and again after it dies."""

    def __init__(self, raw_format: str | None = None, timeout_s: float = TIMEOUT_S) -> None:
        if raw_format:
            parse_raw_format(raw_format)
        self._raw_format = raw_format
        self._timeout_s = timeout_s
        self._child: _Child | None = None
        self._turn = threading.Lock()

    def decode(self, path: Path, name: str) -> DecodedAudio:
        """Decode the file at `path`, whose own name is `name`, or raise RecordingError."""
        try:
            with self._turn, _open_source(path) as source:
                spool = tempfile.TemporaryFile()  # noqa: SIM115 (the result owns it)
                try:
                    return DecodedAudio(self._decode(source, spool, name), spool)
                except BaseException:
                    spool.close()
                    raise
        except OSError as error:
            raise StorageError(f"cannot decode {name} into {tempfile.gettempdir()}: {error}") from error

    def _decode(self, source: IO[bytes], spool: IO[bytes], name: str) -> AudioInfo:
        request = {
            "name": f".{extension(name)[:16]}",
            "raw_format": self._raw_format,
            "timeout_s": self._timeout_s,
        }
        if self._child is None or self._child.process.poll() is not None:
            self.close()
            self._child = _Child()
        try:
            reply = self._child.ask(request, [source.fileno(), spool.fileno()], self._timeout_s)
        except BaseException as error:
            self.close()
            # Both are retryable: a machine short of memory does the same to a sound file.
            if isinstance(error, TimeoutError):
                message = f"the decoder made no progress for {self._timeout_s:g} s"
                raise RecordingError("decode", "decoder_timeout", message, retryable=True) from None
            if isinstance(error, ConnectionError):
                message = "the decoder crashed on this file"
                raise RecordingError("decode", "decoder_crashed", message, retryable=True) from None
            raise
        if "refused" in reply:
            raise RecordingError(*reply["refused"])
        if "disk" in reply:
            raise OSError(reply["disk"])
        return AudioInfo(**reply["info"] | {"distinct_channels": tuple(reply["info"]["distinct_channels"])})

    def close(self) -> None:
        """End the child. Audio that it has decoded stays readable."""
        if self._child is not None:
            self._child.end()
            self._child = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open_source(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise RecordingError("read", "not_found", "the file does not exist", retryable=True) from None
    except PermissionError:
        raise RecordingError("read", "forbidden", "no permission to read the file", retryable=True) from None


class _Child:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        # Ray puts a job's code on sys.path only.
        search_path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
        command = [sys.executable, "-P", "-m", "ray_ser.audio.decode_child"]
        with theirs:
            self.process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        try:
            self._socket.settimeout(START_TIMEOUT_S)
            self._receive()
        except OSError as error:
            self.end()
            raise RaySerError(f"the decoder did not start; `{' '.join(command)}` shows why") from error

    def ask(self, request: dict[str, Any], descriptors: list[int], timeout_s: float) -> dict[str, Any]:
        self._socket.settimeout(timeout_s)
        socket.send_fds(self._socket, [json.dumps(request).encode()], descriptors)
        while not (reply := self._receive()):
            pass
        return reply

    def _receive(self) -> dict[str, Any]:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return json.loads(line)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self._replies.close()
        self._socket.close()
