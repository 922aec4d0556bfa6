"""Read photos, and put them in time order."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from hereabouts.device.files import reading
from hereabouts.device.sources.frame import check_size, silence_opencv
from hereabouts.device.sources.limits import MAX_SIDE_PX
from hereabouts.models.arrays import Image
from hereabouts.models.errors import HereaboutsError

_HEIC = re.compile(rb".{4}ftyp(.{4}){0,12}hei[cx]", re.DOTALL)  # among the brands that it lists
_EXIF_BYTES = 2**17
_EXIF_TIME = re.compile(rb":[01]\d:[0-3]\d [0-2]\d:[0-5]\d:[0-5]\d\x00")  # after the year


def read_photo(path: Path, upright: bool = True) -> Image:
    """Return 8-bit B, G, R pixels, turned by the EXIF tag unless `upright` is false.

    HEIC keeps its turn outside EXIF, and always comes upright.
    """
    flags = cv2.IMREAD_COLOR | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    silence_opencv()
    with reading(path) as file:  # cv2.imread cannot open every path on Windows
        content = file.read()
    if is_heic(content):
        return _heic_pixels(io.BytesIO(content), path)
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise HereaboutsError(
                f"{path}: is past the limit of {MAX_SIDE_PX} pixels a side. Scale it down."
            ) from error
        image = None
    if image is None:
        raise _damaged(path)
    check_size((image.shape[1], image.shape[0]), path)
    return image


def is_heic(start: bytes) -> bool:
    """Go by a file's first bytes, since an iPhone's photos can come named .jpg."""
    return bool(_HEIC.match(start))


@contextmanager
def opened_heic(file: BinaryIO, path: Path) -> Iterator[Any]:
    """Yield pillow-heif's view of a photo, which decodes the pixels when they are asked for."""
    try:
        import pillow_heif
    except ModuleNotFoundError:
        raise HereaboutsError(
            f"{path}: is HEIC, which needs the 'laptop' extra. Export the photos as JPEG, or in "
            "the project's folder run: pip install '.[laptop]'"
        ) from None
    file.seek(0)
    try:
        yield pillow_heif.open_heif(file, bgr_mode=True)
    except (EOFError, IndexError, RuntimeError, SyntaxError, ValueError) as error:
        raise _damaged(path) from error


def timed(paths: Sequence[Path]) -> list[tuple[float, Path]]:
    """Time photos by EXIF if all of them have it, else a second apart in the order given."""
    dated = [(taken, path) for path in paths if (taken := _taken(path))]
    dated.sort(key=lambda pair: pair[0])
    if len(dated) < len(paths) or dated[0][0] == dated[-1][0]:
        return [(float(index), path) for index, path in enumerate(paths)]
    photos = []
    for taken, group in groupby(dated, key=lambda pair: pair[0]):
        burst = [path for _, path in group]  # shares one second
        start_s = (taken - dated[0][0]).total_seconds()
        photos += [(start_s + index / len(burst), path) for index, path in enumerate(burst)]
    return photos


def _taken(path: Path) -> datetime | None:
    """EXIF keeps when a photo was taken, digitised and last edited, as text; take the earliest."""
    with reading(path) as file:
        start = file.read(_EXIF_BYTES)
        if is_heic(start):  # whose EXIF may lie anywhere in the file
            with opened_heic(file, path) as photo:
                start = photo.info["exif"] or b""
    texts = [start[match.start() - 4 : match.end() - 1] for match in _EXIF_TIME.finditer(start)]
    try:
        return datetime.strptime(min(texts).decode(), "%Y:%m:%d %H:%M:%S")
    except ValueError:  # none, or the zeros of a clock that was never set
        return None


def _heic_pixels(file: BinaryIO, path: Path) -> Image:
    with opened_heic(file, path) as photo:
        check_size(photo.size, path)
        image = np.atleast_3d(np.asarray(photo))
    if image.dtype == np.uint16:  # deep grey; it scales deep colour itself
        image = image >> 8
    colour = image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)
    return np.array(colour, np.uint8)


def _damaged(path: Path) -> HereaboutsError:
    return HereaboutsError(
        f"{path}: is cut off, damaged or not a photo. Copy it again, or remove it."
    )
