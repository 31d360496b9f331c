"""A recording as a listing finds it, before any of it is read."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ray_ser.config import Side
from ray_ser.errors import RecordingError
from ray_ser.records import Role

_PASSWORD = re.compile(r"(://[^/:\s]*):[^/\s]*@")


def digest(*parts: object) -> str:
    """128 bits that identify values with a stable repr."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


def recording_id(source: str) -> str:
    return hashlib.blake2b(source.encode(errors="backslashreplace"), digest_size=16).hexdigest()


def without_password(text: str) -> str:
    """With `ftp://ann@host` for each URL such as `ftp://ann:secret@host`."""
    return _PASSWORD.sub(r"\1@", text) if "@" in text else text


def printable(location: str) -> str:
    """A name that Parquet can hold, even where a file's own name is not valid UTF-8, and no password."""
    return without_password(location).encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True, slots=True)
class Member:
    """A place inside a shard."""

    shard_version: str
    position: int
    """The offset in a tar's or zip's bytes, or the row in a Parquet file."""


@dataclass(frozen=True, slots=True)
class Recording:
    source: str
    """The absolute path or URL, or SHARD#member."""
    version: str
    """Changes with the content, and with what a manifest says about the recording."""
    size_bytes: int
    """An estimate, for a row of a Parquet shard."""
    recorded_at: datetime | None = None
    customer_channel: Side | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict, hash=False)
    """A manifest's extra columns."""
    container: str | None = None
    """The file to open, where that is not `source`."""
    member: Member | None = None
    problem: RecordingError | None = field(default=None, compare=False)
    """Why the listing already knows that this cannot be scored."""
    language: str | None = None
    role: Role | None = None
    """Of the one person in a mono file, where a manifest says so."""
    replaces: tuple[str, ...] = ()
    """Sources whose rows go when this is scored, such as the two files that it joins."""
    sides: tuple[Recording, ...] = ()
    """The left and the right file of a call that has one for each side."""
    audio_version: str | None = None
    """What `version` would be without a manifest's row, where a row has changed it."""
    dated: bool = False
    """Whether a manifest gave `recorded_at`."""

    @property
    def files(self) -> tuple[Recording, ...]:
        return self.sides or (self,)

    @property
    def recording_id(self) -> str:
        return recording_id(self.source)

    @property
    def location(self) -> str:
        return self.container or self.source
