"""What a file's own bytes say about its kind and its completeness, where FFmpeg does not tell."""

import os
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

_HEAD_BYTES = 4096
_OGG_MAX_PAGE = 65_307
_OGG_LAST_PAGE = 4
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_MPEG1_KBIT_S = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBIT_S = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_UNKNOWN_SIZE = 0x7FFF0000
"""A recorder that cannot go back to its header leaves 0 there, or a size near 2**31 or 2**32."""

_AUDIO = re.compile(
    rb"(RIFF|RF64|RIFX)....WAVE|FORM....AIF|....ftyp|\.snd|OggS|fLaC|caff|ID3[\2-\4]|#!AMR|NIST_1A"
    rb"|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75",
    re.DOTALL,
)
_DOCUMENT = re.compile(rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)|\x7fELF", re.DOTALL)
# Sound swings both ways, so even A-law, whose bytes are often letters, does not stay within ASCII.
_TEXT = re.compile(rb"(?=.*[ \n<{])[\t\n\r -~]+", re.DOTALL)
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")


@dataclass(frozen=True)
class Header:
    size_bytes: int
    is_audio: bool
    """The file starts as a known audio container does."""
    is_document: bool
    """The file is plainly text, an image or the like."""
    counts_mp3_frames: bool
    cut_short: bool
    understates_length: bool
    """A WAV's samples go on past the size in its header."""


def inspect(file: BinaryIO) -> Header:
    size = file.seek(0, os.SEEK_END)
    head = _read(file, 0, _HEAD_BYTES)
    cut_short = understates = False
    if head.startswith((b"RIFF", b"RF64")):
        cut_short, understates = _check_wav(file, head, size)
    elif head.startswith(b"riff"):
        cut_short = size < int.from_bytes(head[16:24], "little") < _UNKNOWN_SIZE
    elif head.startswith(b"OggS"):
        cut_short = not _ogg_is_closed(_read(file, max(0, size - _OGG_MAX_PAGE), _OGG_MAX_PAGE))
    elif (at := head.find(_ASF_FILE_PROPERTIES)) >= 0:
        cut_short = int.from_bytes(head[at + 40 : at + 48], "little") > size
    first_frame = _read(file, _id3_length(head), 64)
    file.seek(0)
    is_audio = bool(_AUDIO.match(head))
    return Header(
        size_bytes=size,
        is_audio=is_audio,
        is_document=not is_audio and bool(_DOCUMENT.match(head) or _TEXT.fullmatch(head)),
        counts_mp3_frames=any(tag in first_frame for tag in (b"Xing", b"Info", b"VBRI")),
        cut_short=cut_short,
        understates_length=understates,
    )


def is_mp3_filler(packet: bytes) -> bool:
    """Whether what stands between or after an MP3's frames is a tag or padding, and so no damage."""
    return packet.startswith(_TAGS) or not any(packet)


def is_partial_mp3_frame(frame: bytes) -> bool:
    """Whether a layer III frame is shorter than its header says, the only trace of a cut in a bare MP3."""
    if len(frame) < 4:
        return True
    version, layer, bit_rate, rate = frame[1] >> 3 & 3, frame[1] >> 1 & 3, frame[2] >> 4, frame[2] >> 2 & 3
    if frame[0] != 0xFF or layer != 1 or version == 1 or bit_rate == 15 or rate == 3:
        return False
    samples, kbit_s = (1152, _MPEG1_KBIT_S) if version == 3 else (576, _MPEG2_KBIT_S)
    sample_rate = (44100, 48000, 32000)[rate] // {3: 1, 2: 2, 0: 4}[version]
    return len(frame) < samples * kbit_s[bit_rate] * 125 // sample_rate


def _read(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _id3_length(head: bytes) -> int:
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=False))


def _check_wav(file: BinaryIO, head: bytes, size: int) -> tuple[bool, bool]:
    """Whether the samples end before the header says, and whether they go on after."""
    offset = 12
    for _ in range(1000):
        if offset + 8 > size:
            break
        name, length = struct.unpack("<4sI", _read(file, offset, 8))
        offset += 8
        if name != b"data":
            offset += length + length % 2
            continue
        if head[12:16] == b"ds64":
            return offset + int.from_bytes(head[28:36], "little") > size, False
        end = offset + length
        if end > size:
            return length < _UNKNOWN_SIZE and end > size + 1, False
        after = _read(file, end + length % 2, 8)
        is_chunk = _CHUNK_NAME.match(after) and end + int.from_bytes(after[4:], "little") <= size
        is_tag = after.startswith(_TAGS)
        return False, size - end > _HEAD_BYTES and not (is_chunk or is_tag)
    return False, False


def _ogg_is_closed(tail: bytes) -> bool:
    """Whether the last page is whole and ends its stream."""
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < 27:
        return False
    length = 27 + page[26] + sum(page[27 : 27 + page[26]])
    return len(page) >= length and bool(page[5] & _OGG_LAST_PAGE)
