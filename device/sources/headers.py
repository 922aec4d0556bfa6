"""What a video file's headers say and OpenCV does not pass on."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_START_CODE = b"\0\0\0\1"  # of H.264 and H.265


@dataclass(frozen=True)
class Headers:
    cut_off: bool = False  # the file is shorter than they say
    mp4: bool = False  # or MOV, whose index lets a seek land on a key frame
    raw: bool = False  # a bare stream, with no container and so no timestamps
    mirrored: bool = False  # a player flips the stored picture top to bottom, before any turn
    shown_s: float | None = None  # how long it plays, less the frames that a trim has only hidden


class _Box(NamedTuple):
    kind: bytes
    start: int  # of its content
    end: int


def read_headers(file: BinaryIO, named_raw: bool = False) -> Headers:
    """Go by the content first: `rpicam-vid -o clip.mp4` can write a raw stream."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(256)
    if start[4:8] in _MP4_FIRST_BOXES:
        return _mp4_headers(file, length)
    if start.startswith(b"RIFF"):  # AVI
        declared = int.from_bytes(start[4:8], "little")
        return Headers(cut_off=length < declared < 0xFFFFFFFF)  # all ones mean "unknown"
    if start.startswith(_MATROSKA) and (field := start.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - field[0].bit_length()  # leading zeros tell how many bytes the number has
        all_ones = 2 ** (7 * width) - 1
        declared = int.from_bytes(field[:width], "big") & all_ones
        return Headers(cut_off=length < declared < all_ones)
    return Headers(raw=named_raw or start.startswith(_START_CODE))


def _mp4_headers(file: BinaryIO, length: int) -> Headers:
    """Read an MP4 or MOV file, a tree of boxes (ISO/IEC 14496-12)."""
    shown_s, mirrored, fragmented = None, False, False
    for box in _boxes(file, 0, length):
        # Some cameras append data of their own, so only the boxes that hold the video count.
        if box.kind in (b"mdat", b"moov") and box.end > length:
            return Headers(cut_off=True)
        if box.kind != b"moov":
            continue
        for part in _boxes(file, box.start, box.end):
            if part.kind == b"mvhd":
                ticks_per_s, ticks = _fields(file, part, ">12xII", ">20xIQ")
                shown_s = ticks / ticks_per_s if ticks and ticks_per_s else None
            elif part.kind == b"trak":
                mirrored |= _is_mirrored(file, part, box.end)
            elif part.kind == b"mvex":
                fragmented = True  # and then the movie header times the first fragment only
    return Headers(mp4=True, mirrored=mirrored, shown_s=None if fragmented else shown_s)


def _is_mirrored(file: BinaryIO, track: _Box, limit: int) -> bool:
    for box in _boxes(file, track.start, min(track.end, limit)):
        if box.kind == b"tkhd":
            a, b, c, d = _fields(file, box, ">40xii4xii", ">52xii4xii")  # the display matrix
            return a * d < b * c
    return False


def _boxes(file: BinaryIO, offset: int, end: int) -> Iterator[_Box]:
    while offset + 16 <= end:
        file.seek(offset)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16))
        header, size = (16, long_size) if size == 1 else (8, size)
        if size < header:
            return
        yield _Box(kind, offset + header, offset + size)
        offset += size


def _fields(file: BinaryIO, box: _Box, layout_v0: str, layout_v1: str) -> tuple[int, ...]:
    """Unpack the start of a box, whose first byte is its version."""
    file.seek(box.start)
    content = file.read(128).ljust(128, b"\0")
    return struct.unpack_from(layout_v1 if content[0] else layout_v0, content)
