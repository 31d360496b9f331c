"""Which files count as audio, how headerless ones are read, and how large a recording may be."""

from dataclasses import dataclass

from ray_ser.errors import RecordingError, UsageError

MAX_BYTES = 8 * 2**30
MAX_CHANNELS = 32
MAX_CHANNEL_HOURS = 24
"""Length times channels, which is what the decoded audio's room on disk grows with."""
MIN_RATE, MAX_RATE = 1_000, 768_000


@dataclass(frozen=True)
class RawFormat:
    """What a header would have said."""

    demuxer: str
    sample_rate: int = 8000
    channels: int = 1


_HEADERLESS = {
    **dict.fromkeys(("ulaw", "ul", "mulaw", "pcmu"), RawFormat("mulaw")),
    **dict.fromkeys(("alaw", "al", "pcma"), RawFormat("alaw")),
    "gsm": RawFormat("gsm"),
    "g722": RawFormat("g722", 16000),
    "sln": RawFormat("s16le"),
    **{f"sln{khz}": RawFormat("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48)},
}
_LINEAR = ("u8", "s8", "s16le", "s16be", "s24le", "s24be", "s32le", "s32be", "f32le", "f32be")
_NEEDS_FORMAT = ("raw", "pcm")
_WITH_HEADER = (
    *("wav", "wave", "wav49", "w64", "rf64", "aif", "aiff", "aifc", "caf", "au", "snd", "sph", "nist"),
    *("mp3", "mp2", "opus", "ogg", "oga", "spx", "flac", "m4a", "mp4", "aac", "3gp", "3ga", "amr", "awb"),
    *("wma", "asf", "webm", "weba", "mka", "mkv"),
)
AUDIO_EXTENSIONS = frozenset((*_WITH_HEADER, *_HEADERLESS, *_NEEDS_FORMAT))

DEMUXERS = "wav,w64,aiff,caf,au,nistsphere,mp3,ogg,flac,mov,aac,amr,asf,matroska"
"""All that FFmpeg may choose from. Playlists, which would open other files and URLs, are not among them."""


def extension(name: str) -> str:
    """A file name's last extension, in lower case and without the dot."""
    _, dot, ending = name.rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def parse_raw_format(text: str) -> RawFormat:
    """Read ENCODING[:RATE[:CHANNELS]], as in `mulaw` or `s16le:16000:2`."""
    encoding, *numbers = (part.strip() for part in text.lower().split(":"))
    base = RawFormat(encoding) if encoding in _LINEAR else _HEADERLESS.get(encoding)
    if base is None or len(numbers) > 2 or not all(number.isdecimal() for number in numbers):
        raise UsageError(
            f"raw format {text!r} is not ENCODING[:RATE[:CHANNELS]], as in s16le:8000:2; "
            f"the encodings are mulaw, alaw, gsm, g722, {', '.join(_LINEAR)}"
        )
    stated = RawFormat(base.demuxer, *(map(int, numbers) if numbers else [base.sample_rate]))
    if base.demuxer in ("gsm", "g722") and stated != base:
        raise UsageError(f"raw format {text!r}: {encoding} is always mono at {base.sample_rate} Hz")
    if not (MIN_RATE <= stated.sample_rate <= MAX_RATE and 1 <= stated.channels <= MAX_CHANNELS):
        raise UsageError(
            f"raw format {text!r} needs a rate of {MIN_RATE} to {MAX_RATE} Hz "
            f"and 1 to {MAX_CHANNELS} channels"
        )
    return stated


def headerless_format(name: str, stated: RawFormat | None) -> RawFormat | None:
    """How to read a file whose extension says that it has no header; None for any other file."""
    ending = extension(name)
    if ending not in _NEEDS_FORMAT:
        return _HEADERLESS.get(ending)
    if stated is None:
        message = f"a .{ending} file does not say how it is encoded; give --raw-format, as in s16le:8000:1"
        raise RecordingError("decode", "raw_format_needed", message, retryable=True)
    return stated


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        message = f"the file has {size_bytes / 2**30:.1f} GiB; the limit is {MAX_BYTES / 2**30:g} GiB"
        raise RecordingError("read", "too_large", message)


def check_layout(sample_rate: int, channels: int) -> None:
    if channels > MAX_CHANNELS:
        message = f"the recording has {channels} channels; the limit is {MAX_CHANNELS}"
        raise RecordingError("decode", "too_many_channels", message)
    if channels < 1 or not MIN_RATE <= sample_rate <= MAX_RATE:
        raise RecordingError("decode", "corrupt", f"the header gives {channels} channels at {sample_rate} Hz")


def check_length(duration_s: float, channels: int) -> None:
    if duration_s * channels > MAX_CHANNEL_HOURS * 3600:
        limit = f"{MAX_CHANNEL_HOURS / channels:g} hours, the limit for {channels} channel(s)"
        raise RecordingError("decode", "too_long", f"the recording is longer than {limit}")
