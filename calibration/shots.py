"""Search a folder of photos, or the sharpest frames of a video, for a board."""

import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import cv2
import PIL.Image
from PIL.ExifTags import Base
from tqdm import tqdm
from tqdm.contrib.concurrent import thread_map

from hereabouts.calibration.corners import Corners, find_corners
from hereabouts.device.files import reading
from hereabouts.device.lenses.circle import shrunk
from hereabouts.device.sources import kinds
from hereabouts.device.sources.photos import is_heic, opened_heic, read_photo
from hereabouts.device.sources.recording import Recording, open_recording
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

MAX_PHOTOS = 2000
_VIDEO_SLOTS = 120  # each gives its sharpest frame
_FRAMES_PER_SLOT = 3
_GLIMPSES = 40
_MOST_THREADS = 4  # each holds about 100 MB for a 12-megapixel photo
# What each EXIF orientation asks for: a transpose, then a flip by cv2.flip's code.
_TRANSPOSED, _FLIPS = (5, 6, 7, 8), {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
_UNDONE_BY = {6: 8, 8: 6}  # the others undo themselves
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, struct.error, PIL.Image.DecompressionBombError)
_TASK = "Finding the board"


@dataclass(frozen=True)
class Shot:
    size: Size
    corners: Corners | None
    glimpse: Image | None  # a small copy of some shots, to find the image circle in

    @classmethod
    def of(cls, grey: Image, index: int, count: int) -> "Shot":
        glimpse = shrunk(grey) if index % (count // _GLIMPSES + 1) == 0 else None
        return cls((grey.shape[1], grey.shape[0]), find_corners(grey), glimpse)


@dataclass(frozen=True)
class Search:
    shots: dict[str, Shot]  # by the name of the photo, or the time in the video
    unreadable: list[str] = field(default_factory=list)
    is_video: bool = False


def search(path: Path) -> Search:
    if kinds.is_photo(path) and path.exists():
        raise HereaboutsError(f"{path}: is one photo. Give a folder of 15 or more, or a video.")
    photos = list(filter(kinds.is_photo, kinds.listing(path))) if path.is_dir() else []
    if len(photos) > MAX_PHOTOS:
        raise HereaboutsError(
            f"{path}: holds {len(photos)} photos, past the limit. Keep at most {MAX_PHOTOS}."
        )
    if photos:
        return _search_photos(photos)
    recording = open_recording(path)
    return search(recording.path) if recording.path.is_dir() else _search_video(recording)


def _search_photos(files: list[Path]) -> Search:
    """Turn all photos alike, as most are tagged: the lens does not turn when the camera does."""
    tags = [_orientation(file) for file in files]
    ((orientation, _),) = Counter(tag for tag, _ in tags).most_common(1)
    errors: dict[str, HereaboutsError] = {}

    def shot(index: int) -> Shot | None:
        try:
            grey = cv2.cvtColor(read_photo(files[index], upright=False), cv2.COLOR_BGR2GRAY)
        except HereaboutsError as error:
            errors[files[index].name] = error
            return None
        tag, obeyed = tags[index]
        if obeyed:
            grey = _turned(grey, _UNDONE_BY.get(tag, tag))
        return Shot.of(_turned(grey, orientation), index, len(files))

    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    shots = thread_map(
        shot, range(len(files)), max_workers=threads, desc=_TASK, leave=False, disable=None
    )
    if len(errors) == len(files):
        raise errors[files[0].name]
    readable = {file.name: shot for file, shot in zip(files, shots, strict=True) if shot}
    return Search(readable, sorted(errors))


def _orientation(path: Path) -> tuple[int, bool]:
    """Return a photo's EXIF orientation, and whether reading it makes that turn in any case."""
    # Pillow's getexif() would decode a whole PNG, and report a TIFF's tag, which OpenCV has obeyed.
    exif = PIL.Image.Exif()
    with suppress(HereaboutsError, *_PILLOW_ERRORS), reading(path) as file:
        heic = is_heic(file.read(64))
        with opened_heic(file, path) if heic else PIL.Image.open(file) as photo:
            exif.load(photo.info.get("exif") or b"")
            return exif.get(Base.Orientation, 1), heic
    return 1, False


def _turned(grey: Image, orientation: int) -> Image:
    if orientation in _TRANSPOSED:
        grey = cv2.transpose(grey)
    return cv2.flip(grey, _FLIPS[orientation]) if orientation in _FLIPS else grey


def _search_video(video: Recording) -> Search:
    count = min(video.frame_count, _VIDEO_SLOTS)
    frames = tqdm(_sharpest(video), _TASK, count, leave=False, disable=None)
    shots = {f"{t:.2f} s": Shot.of(grey, index, count) for index, (t, grey) in enumerate(frames)}
    return Search(shots, is_video=True)


def _sharpest(video: Recording) -> Iterator[tuple[float, Image]]:
    slots_per_s = _VIDEO_SLOTS / video.duration_s
    frames = video.frames(max_fps=slots_per_s * _FRAMES_PER_SLOT)
    for _, slot in groupby(frames, key=lambda frame: int(frame.t * slots_per_s)):
        greys = [(frame.t, cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)) for frame in slot]
        yield max(greys, key=lambda pair: _detail(pair[1]))


def _detail(grey: Image) -> float:
    return cv2.norm(cv2.Laplacian(cv2.pyrDown(grey), cv2.CV_16S))
