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
    "g729": RawFormat("g729"),
    "ilbc": RawFormat("ilbc"),
    "vox": RawFormat("vox"),
    "sln": RawFormat("s16le"),
    "sln44": RawFormat("s16le", 44_100),
    **{f"sln{khz}": RawFormat("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
}
FIXED = ("gsm", "g722", "g729", "ilbc")
"""These have only one rate, and one channel."""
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
            f"the encodings are mulaw, alaw, vox, {', '.join(FIXED)}, {', '.join(_LINEAR)}"
        )
    stated = RawFormat(base.demuxer, *(map(int, numbers) if numbers else [base.sample_rate]))
    if base.demuxer in FIXED and stated != base:
        raise UsageError(f"raw format {text!r}: {encoding} is always mono at {base.sample_rate} Hz")
    if base.demuxer == "vox" and stated.channels != 1:
        raise UsageError(f"raw format {text!r}: vox is always mono")
    if not (MIN_RATE <= stated.sample_rate <= MAX_RATE and 1 <= stated.channels <= MAX_CHANNELS):
        raise UsageError(
            f"raw format {text!r} needs a rate of {MIN_RATE} to {MAX_RATE} Hz "
            f"and 1 to {MAX_CHANNELS} channels"
        )
    return stated


def obeys_raw_format(name: str, raw_format: str | None) -> bool:
    """Whether `--raw-format` decides how this file is read."""
    return _obeys(extension(name), parse_raw_format(raw_format) if raw_format else None)


def _obeys(ending: str, stated: RawFormat | None) -> bool:
    # Dialogic's boards wrote .vox at 6 kHz as well as at 8.
    return stated is not None and (ending in _NEEDS_FORMAT or ending == stated.demuxer == "vox")


def headerless_format(name: str, stated: RawFormat | None) -> RawFormat | None:
    """How to read a file whose extension says that it has no header; None for any other file."""
    ending = extension(name)
    if _obeys(ending, stated):
        return stated
    if ending in _NEEDS_FORMAT:
        message = f"a .{ending} file does not say how it is encoded; give --raw-format, as in s16le:8000:1"
        raise RecordingError("decode", "raw_format_needed", message, retryable=True)
    return _HEADERLESS.get(ending)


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
