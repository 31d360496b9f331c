"""One recording that a run will try to score, and the stored rows that its result bears on."""

import hashlib
from dataclasses import dataclass

from ray_ser.audio.formats import obeys_raw_format
from ray_ser.inputs.recording import Recording
from ray_ser.scoring.call import WHOLE, Portion


@dataclass(frozen=True, slots=True)
class Task:
    recording: Recording
    fingerprint: str
    failed_before: bool = False
    portion: Portion = WHOLE
    audio_fingerprint: str | None = None
    """Of the audio alone, where a manifest's row is in `fingerprint`."""
    link_target: str | None = None
    held: tuple[int, ...] = ()
    """The ledger's places for this recording, under any of its names."""
    has_scores: bool = False
    """Whether any of those is scored, and so must outlast a failure."""
    absorbs: tuple[int, ...] = ()
    """The ledger's places for the files that this joins. Their rows go only if it is scored."""


def fingerprint(recording: Recording, raw_format: str | None, version: str | None = None) -> str:
    """Changes with anything about the input that would change the recording's rows."""
    digest = hashlib.blake2b(ascii(version or recording.version).encode(), digest_size=8).hexdigest()
    # As a suffix, so that a later run that states no format still matches and keeps the rows.
    if raw_format and any(obeys_raw_format(file.source, raw_format) for file in recording.files):
        return digest + hashlib.blake2b(raw_format.encode(), digest_size=2).hexdigest()
    return digest
