"""A video, a photo or a folder of photos, read on its own timestamps."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from hereabouts.device.sources import kinds
from hereabouts.device.sources.ffmpeg import open_ffmpeg
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.device.sources.notes import read_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

log = logging.getLogger(__name__)

RAW_FPS = 30.0  # the default of rpicam-vid
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"

# A capture time, and a way to get its pixels that holds until the next one is drawn.
_Pending = tuple[float, Callable[[], Image]]


class Recording(ABC):
    size: Size  # upright; of the first photo, where there are several
    frame_count: int
    duration_s: float

    def __init__(self, path: Path) -> None:
        self.path = path
        self.note = read_note(path)

    @property
    def fps(self) -> float:
        """The mean frame rate."""
        return self.frame_count / self.duration_s

    def frames(self, max_fps: float | None = None) -> Iterator[Frame]:
        """Yield frames from the start: all, or the first in each 1 / `max_fps` seconds."""
        last_slot = -1
        for t, pixels in self._pending():
            if max_fps:
                # Containers round their timestamps, so a frame may be a little early for its slot.
                slot = math.floor(t * max_fps + min(max_fps / self.fps, 1) / 4)
                if slot <= last_slot:
                    continue
                last_slot = slot
            yield Frame(t, pixels())

    @abstractmethod
    def _pending(self) -> Iterator[_Pending]: ...


class Photos(Recording):
    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.photos = timed(files)
        self.size = Frame(0, read_photo(self.photos[0][1])).size
        self.frame_count = len(files)
        self.duration_s = self.photos[-1][0] + 1

    def _pending(self) -> Iterator[_Pending]:
        return ((t, partial(read_photo, file)) for t, file in self.photos)


class Video(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        start = kinds.read_start(path, 256)
        capture = self._open()
        self.size = (
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        check_size(self.size, path)
        stated_count, stated_fps = map(capture.get, (cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FPS))
        # Headers guess, or still describe what was cut off, so count the undecoded packets.
        capture.set(cv2.CAP_PROP_FORMAT, -1)
        self.frame_count, last_s = 0, 0.0
        while capture.grab():
            self.frame_count += 1
            last_s = max(last_s, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        capture.release()
        if not self.frame_count or min(*self.size, stated_fps) <= 0:
            raise self._undecodable()
        self._untimed = path.suffix.lower() in kinds.RAW_VIDEO_SUFFIXES
        if self._untimed:
            self.duration_s = self.frame_count / RAW_FPS
            log.warning(
                "%s: a raw stream has no timestamps, so it is taken as %g frames a second. For "
                "another rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4",
                *(path, RAW_FPS),
            )
            return
        self.duration_s = last_s + 1 / stated_fps
        if _MATROSKA_SEGMENT in start:  # whose stated length may be that of the sound
            cut_off = path.stat().st_size < _matroska_bytes(start)
        else:
            missing_s = stated_count / stated_fps - self.duration_s
            cut_off = self.frame_count < stated_count and missing_s > 1.5 / stated_fps
        if cut_off:
            raise HereaboutsError(
                f"{path}: is cut off after {self.duration_s:.1f} s. Copy or record it again, or "
                "keep what is there with: ffmpeg -i FILE -c copy mended.mp4"
            )

    def _open(self) -> cv2.VideoCapture:
        # An absolute path cannot be mistaken for a URL.
        return open_ffmpeg(str(self.path.absolute()))

    def _pending(self) -> Iterator[_Pending]:
        capture = self._open()

        def pixels() -> Image:
            converted, image = capture.retrieve()
            if not converted:
                raise self._undecodable()
            return image

        t = first_s = None
        try:
            for index in range(self.frame_count):
                if not capture.grab():  # damaged, or hidden by an edit
                    continue
                stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                stamp_s = index / RAW_FPS if self._untimed else stamp_s
                first_s = stamp_s if first_s is None else first_s
                # Joined files restart their timestamps, and some last frames have none.
                if t is not None and stamp_s - first_s <= t:
                    first_s = stamp_s - t - 1 / self.fps
                t = stamp_s - first_s
                yield round(t, 6), pixels
        finally:
            capture.release()
        if t is None:
            raise self._undecodable()

    def _undecodable(self) -> HereaboutsError:
        return HereaboutsError(
            f"{self.path}: is cut off, damaged or not a video that can be decoded here. "
            "Copy it again, or convert it with: ffmpeg -i FILE converted.mp4"
        )


def _matroska_bytes(start: bytes) -> int:
    """Return the length that a Matroska file declares, or 0 if it was written as a stream."""
    field = start.partition(_MATROSKA_SEGMENT)[2]
    width = 9 - field[0].bit_length()
    unknown = (1 << 7 * width) - 1
    return (int.from_bytes(field[:width], "big") & unknown) % unknown


def open_recording(path: Path) -> Recording:
    """Open a video, a photo or a folder of photos. A cut-off video is refused here."""
    if not path.is_dir():
        is_photo = path.suffix.lower() in kinds.PHOTO_SUFFIXES
        return Photos(path, [path]) if is_photo else Video(path)
    files = [file for file in kinds.listing(path) if kinds.is_photo(file)]
    if not files:
        raise HereaboutsError(f"{path}: holds no photos. Give a folder of photos, or a video file.")
    return Photos(path, files)
