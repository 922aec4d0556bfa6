"""Draw the pictures to search for a board from a folder of photos or a video."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL.ExifTags import Base

from hereabouts.device.sources import kinds
from hereabouts.device.sources.photos import read_photo
from hereabouts.device.sources.recording import Video
from hereabouts.models.arrays import Image
from hereabouts.models.errors import HereaboutsError

MAX_PHOTOS = 2000
_VIDEO_SLOTS = 120  # each gives its sharpest frame
_FRAMES_PER_SLOT = 3
_QUARTER_TURNS = {3: 2, 6: -1, 8: 1}  # anticlockwise, by EXIF orientation


@dataclass(frozen=True)
class Shot:
    name: str
    grey: Image | None  # None for a photo that cannot be read


def open_shots(path: Path) -> tuple[Iterator[Shot], int, bool]:
    """Return the shots, about how many there are, and whether they come from a video."""
    if kinds.is_photo(path) and path.exists():
        raise HereaboutsError(f"{path}: is one photo. Give a folder of 15 or more, or a video.")
    if path.is_dir():
        files = kinds.listing(path)
        photos, videos = (list(filter(kind, files)) for kind in (kinds.is_photo, kinds.is_video))
        if len(photos) > MAX_PHOTOS:
            raise HereaboutsError(
                f"{path}: holds {len(photos)} photos, past the limit. Keep at most {MAX_PHOTOS}."
            )
        if photos:
            return _photos(photos), len(photos), False
        if len(videos) != 1:
            raise HereaboutsError(
                f"{path}: holds no photos. Give a folder of photos, or one video."
            )
        path = videos[0]
    video = Video(path)
    return _sharpest(video), min(video.frame_count, _VIDEO_SLOTS), True


def _photos(files: list[Path]) -> Iterator[Shot]:
    """Turn all photos alike, as most are tagged: the lens does not turn when the camera does."""
    ((turns, _),) = Counter(map(_quarter_turns, files)).most_common(1)
    unreadable = []
    for file in files:
        try:
            grey = cv2.cvtColor(read_photo(file, upright=False), cv2.COLOR_BGR2GRAY)
        except HereaboutsError as error:
            unreadable.append(error)
            yield Shot(file.name, None)
        else:
            yield Shot(file.name, np.ascontiguousarray(np.rot90(grey, turns)))
    if len(unreadable) == len(files):
        raise unreadable[0]


def _quarter_turns(file: Path) -> int:
    try:
        with PIL.Image.open(file) as photo:
            return _QUARTER_TURNS.get(photo.getexif().get(Base.Orientation, 1), 0)
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError):
        return 0


def _sharpest(video: Video) -> Iterator[Shot]:
    slots_per_s = _VIDEO_SLOTS / video.duration_s
    frames = video.frames(max_fps=slots_per_s * _FRAMES_PER_SLOT)
    for _, slot in groupby(frames, key=lambda frame: int(frame.t * slots_per_s)):
        greys = [(frame.t, cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)) for frame in slot]
        t, grey = max(greys, key=lambda pair: _detail(pair[1]))
        yield Shot(f"{t:.2f} s", grey)


def _detail(grey: Image) -> float:
    return cv2.norm(cv2.Laplacian(cv2.pyrDown(grey), cv2.CV_16S))
