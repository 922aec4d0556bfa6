"""What a video's headers say and OpenCV does not pass on."""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

_MATROSKA, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_H264_PARAMETERS = re.compile(rb"\x00\x00\x01[\x27\x47\x67]")
_H264_PLAIN_PROFILES = (66, 77, 88)


def declared_bytes(file: BinaryIO) -> int:
    """Return the least length that an MP4, MOV, AVI or Matroska file can have if it is whole."""
    file.seek(0)
    start = file.read(256)
    if start.startswith(b"RIFF"):
        length = int.from_bytes(start[4:8], "little")
        return 0 if length == 0xFFFFFFFF else length  # all ones: written as a stream
    if start.startswith(_MATROSKA) and (field := start.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        return (int.from_bytes(field[:width], "big") & unknown) % unknown
    # Some cameras append data of their own, so only the boxes that hold the video count.
    return max((end for kind, _, end in _boxes(file) if kind in (b"mdat", b"moov")), default=0)


def edited_duration_s(file: BinaryIO) -> float | None:
    """Return an MP4 or MOV file's length, less the frames that a trim has only hidden."""
    for kind, start, _ in _boxes(file):
        file.seek(start)
        if kind == b"moov" and (header := file.read(64).ljust(64, b"\0"))[4:8] == b"mvhd":
            ticks_per_s, ticks = struct.unpack_from(">28xIQ" if header[8] else ">20xII", header)
            return ticks / ticks_per_s if ticks and ticks_per_s else None
    return None


def _boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Yield the kind of each top-level MP4 box, where its content starts, and where it ends."""
    length, offset = file.seek(0, 2), 0
    while offset + 16 <= length:
        file.seek(offset)
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16))
        header, size = (16, long_size) if size == 1 else (8, size)
        if size < header or not kind.isalnum():
            return
        yield kind, offset + header, offset + size
        offset += size


def h264_fps(file: BinaryIO) -> float | None:
    """Return the rate in a raw H.264 stream's sequence parameters (ITU-T H.264, 7.3.2.1, E.1.1)."""
    file.seek(0)
    if not (match := _H264_PARAMETERS.search(file.read(4096))):
        return None
    payload = match.string[match.end() :][:256].replace(b"\x00\x00\x03", b"\x00\x00")
    stream = iter("".join(f"{byte:08b}" for byte in payload))

    def bits(count: int) -> int:
        return int("0" + "".join(islice(stream, count)), 2)

    def numbers(count: int = 1) -> int:
        """Read Exp-Golomb numbers, and return the last."""
        value = 0
        for _ in range(min(count, 258)):
            zeros = next((index for index, bit in enumerate(stream) if bit == "1"), 0)
            value = 2**zeros - 1 + bits(zeros)
        return value

    profile = bits(24) >> 16
    numbers()  # the id
    if profile not in _H264_PLAIN_PROFILES:
        bits(numbers() == 3)  # the chroma format
        numbers(2)  # bit depths
        if bits(2) & 1:  # scaling lists, which cameras do not write
            return None
    if (order := numbers(2)) == 0:  # how pictures are counted
        numbers()
    elif order == 1:
        bits(1)
        numbers(numbers(3))
    numbers()  # references
    bits(1)
    numbers(2)  # size
    bits(1 if bits(1) else 2)  # interlacing
    numbers(4 * bits(1))  # cropping
    if not bits(1):
        return None
    bits(32 * (bits(1) and bits(8) == 255))  # pixel aspect
    bits(bits(1))  # overscan
    bits(24 * (bits(1) and bits(5) & 1))  # colours
    numbers(2 * bits(1))  # chroma siting
    timed, units_per_field, units_per_s = bits(1), bits(32), bits(32)
    fps = units_per_s / units_per_field / 2 if timed and units_per_field else 0
    return fps if 0.01 <= fps <= 1000 else None
