"""Keep what commands print from being obeyed: a file's name or a transcript may hold escape codes."""

import io
import re
import sys
from typing import TextIO

# Control characters but tab and newline, and the marks that reverse the direction of text.
_OBEYED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Escaping(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        if not isinstance(text, str):
            raise TypeError("only text can be written")  # Click tells text streams from binary ones by this.
        super().write(_OBEYED.sub(lambda found: ascii(found[0])[1:-1], text))
        return len(text)

    def isatty(self) -> bool:
        """So that libraries send no colours, which would be escaped too."""
        return False

    def close(self) -> None:
        """The buffer is the original stream's."""
        self.flush()


def escape_output() -> None:
    """From now on, only `sys.__stdout__` and `sys.__stderr__` pass codes to the terminal."""
    # A stream is None where the caller closed it.
    sys.stdout, sys.stderr = (stream and _escaping(stream) for stream in (sys.stdout, sys.stderr))


def _escaping(stream: TextIO) -> TextIO:
    return _Escaping(stream.buffer, stream.encoding, errors="backslashreplace", line_buffering=True)
