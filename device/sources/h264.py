"""The frame rate that a raw H.264 stream states. OpenCV 5 reports 25 for every one."""

import re
from itertools import islice

_PARAMETER_SET = re.compile(rb"\x00\x00\x01[\x27\x47\x67](.{1,256})", re.DOTALL)
_PROFILES_WITHOUT_FORMAT = (66, 77, 88)  # baseline, main and extended


class _Bits:
    """Past the end, everything reads as 0."""

    def __init__(self, payload: bytes) -> None:
        self._bits = iter("".join(f"{byte:08b}" for byte in payload))

    def read(self, count: int = 1) -> int:
        return int("0" + "".join(islice(self._bits, count)), 2)

    def number(self) -> int:
        """Read an Exp-Golomb number: as many more bits follow the first 1 as zeros precede it."""
        zeros = next((index for index, bit in enumerate(self._bits) if bit == "1"), 0)
        return 2**zeros - 1 + self.read(zeros)

    def skip_numbers(self, count: int) -> None:
        for _ in range(min(count, 255)):
            self.number()


def stated_fps(start: bytes) -> float | None:
    """Walk the first sequence parameter set up to its timing (ITU-T H.264, 7.3.2.1 and E.1.1)."""
    if not (match := _PARAMETER_SET.search(start)):
        return None
    bits = _Bits(match[1].replace(b"\x00\x00\x03", b"\x00\x00"))
    profile = bits.read(8)
    bits.read(16)  # constraints and level
    bits.number()  # id
    if profile not in _PROFILES_WITHOUT_FORMAT:
        if bits.number() == 3:  # chroma format 4:4:4
            bits.read()
        bits.skip_numbers(2)  # bit depths
        bits.read()
        if bits.read():  # scaling lists, which cameras do not write
            return None
    bits.number()  # width of frame numbers
    order_type = bits.number()
    if order_type == 0:
        bits.number()
    elif order_type == 1:
        bits.read()
        bits.skip_numbers(2)
        bits.skip_numbers(bits.number())
    bits.number()  # reference frames
    bits.read()
    bits.skip_numbers(2)  # width and height
    if not bits.read():  # interlaced
        bits.read()
    bits.read()
    if bits.read():  # cropped
        bits.skip_numbers(4)
    return _fps_in_usability_part(bits) if bits.read() else None


def _fps_in_usability_part(bits: _Bits) -> float | None:
    if bits.read() and bits.read(8) == 255:  # a pixel shape, spelt out
        bits.read(32)
    if bits.read():  # overscan
        bits.read()
    if bits.read():  # signal type
        bits.read(4)
        if bits.read():  # colours
            bits.read(24)
    if bits.read():  # chroma siting
        bits.skip_numbers(2)
    timed, ticks_per_field, ticks_per_s = bits.read(), bits.read(32), bits.read(32)
    fps = ticks_per_s / ticks_per_field / 2 if timed and ticks_per_field else 0
    return fps if 0.01 <= fps <= 1000 else None
