"""A video, a photo or a folder of photos, read on its own timestamps."""

import math
import os
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hereabouts.device.files import reading
from hereabouts.device.logs import say
from hereabouts.device.sources import h264, kinds
from hereabouts.device.sources.ffmpeg import Skip, address_of, open_ffmpeg
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.device.sources.headers import read_headers
from hereabouts.device.sources.notes import read_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

RAW_FPS = 30.0  # the default of rpicam-vid
_START_BYTES = 4096  # within which a raw stream states its rate
_MAX_DAMAGED_FRAMES = 300  # in a row
_REORDERED_S = 1.0  # packets are never further out of order than this
_NEARLY_SQUARE = 0.02  # scaling to an even size leaves pixels a little out of square
# FFmpeg offers a text file as a video, and a song's cover too.
_TEXT_ART, _COVER_ART_FPS = cv2.VideoWriter.fourcc(*"ansi"), 90000

_SKIP_ABOVE = 4  # frames for each one wanted; encoders seldom leave so many in a row unreferenced
_MOST_KEY_FPS = 2  # cameras write no more key frames than this, so above it they are not counted
# Threads cost a little more CPU in all, which pays only where decoding keeps the user waiting.
_THREADS, _THREADS_ABOVE_PIXELS = min(os.cpu_count() or 1, 4), 1920 * 1080

# A capture time, and a way to get its pixels that holds until the next one is drawn.
_Pending = tuple[float, Callable[[], Image]]


class Recording(ABC):
    size: Size  # upright; of the first photo, where there are several
    fps: float  # the mean rate

    def __init__(self, path: Path) -> None:
        self.path = path
        self.note = read_note(path)

    @property
    @abstractmethod
    def frame_count(self) -> int: ...

    @property
    @abstractmethod
    def duration_s(self) -> float: ...

    def where(self, t: float) -> str:
        """Name the frame at `t`, for a message."""
        return f"{self.path} at {t:g} s"

    def frames(self, max_fps: float | None = None) -> Iterator[Frame]:
        """Yield frames from the start: all, or the first in each 1 / `max_fps` seconds."""
        if max_fps is not None and not 0 < max_fps < math.inf:
            raise HereaboutsError(f"{self.path}: cannot be read at {max_fps} frames a second.")
        last_slot = -1
        for t, pixels in self._pending(max_fps or math.inf):
            if max_fps:
                # Containers round their timestamps, so a frame may be a little early for its slot.
                slot = math.floor(t * max_fps + min(max_fps / self.fps, 1) / 4)
                if slot <= last_slot:
                    continue
                last_slot = slot
            yield Frame(t, pixels())

    @abstractmethod
    def _pending(self, max_fps: float) -> Iterator[_Pending]: ...


class Photos(Recording):
    def __init__(self, path: Path, files: list[Path]) -> None:
        super().__init__(path)
        self.photos = timed(files)
        self.size = Frame(0, read_photo(self.photos[0][1])).size
        self.fps = self.frame_count / self.duration_s

    @property
    def frame_count(self) -> int:
        return len(self.photos)

    @property
    def duration_s(self) -> float:
        return self.photos[-1][0] + 1

    def where(self, t: float) -> str:
        return str(min(self.photos, key=lambda photo: abs(photo[0] - t))[1])

    def _pending(self, max_fps: float) -> Iterator[_Pending]:
        return ((t, partial(read_photo, file)) for t, file in self.photos)


class _Packets(NamedTuple):
    """What going through a video without decoding it shows."""

    frame_count: int
    duration_s: float
    keys_s: list[float]  # the timestamps of the key frames


class Video(Recording):
    """Frames come as a player shows them: turned, unmirrored, trimmed and with square pixels."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with reading(path) as file:
            start = file.read(_START_BYTES)
            self._headers = read_headers(file, path.suffix.lower() in kinds.RAW_VIDEO_SUFFIXES)
        if self._headers.cut_off:
            raise HereaboutsError(f"{path}: is cut off. Copy or record it again.")
        self._threads = 1
        with self._opened() as capture:
            self.fps = capture.get(cv2.CAP_PROP_FPS)
            self._sideways = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
            self.size = _shown_size(capture, self._sideways)
            codec = capture.get(cv2.CAP_PROP_FOURCC)
            # The top byte of a planar format's code is its bit depth.
            depth = int(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) >> 24
        is_art = codec == _TEXT_ART or self.fps == _COVER_ART_FPS
        if is_art or min(*self.size, self.fps) <= 0:
            raise self._undecodable()
        check_size(self.size, path)
        if math.prod(self.size) > _THREADS_ABOVE_PIXELS:
            self._threads = _THREADS
        if self._headers.raw:
            if not (stated := h264.stated_fps(start)):
                say(
                    f"{path}: has no timestamps, so {RAW_FPS:g} frames a second are assumed. For "
                    "another rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
                )
            self.fps = stated or RAW_FPS
        if depth == 10 and cv2.__version__.startswith("4."):
            say(f"{path}: if this is HDR, OpenCV 4 leaves its colours pale. Use OpenCV 5 for it.")

    @property
    def frame_count(self) -> int:
        return self._packets.frame_count

    @property
    def duration_s(self) -> float:
        return self._packets.duration_s

    def _pending(self, max_fps: float) -> Iterator[_Pending]:
        sparse = not self._headers.raw and self.fps > _SKIP_ABOVE * max_fps
        if sparse and max_fps <= _MOST_KEY_FPS and self._keys_come_every(1 / max_fps):
            with self._opened("nonkey") as capture:
                for key_s in self._packets.keys_s:
                    # Some streams lose or reorder their key frames without the frames between.
                    # Those are read again in full, and `frames` passes over what it has had.
                    if not capture.grab() or _stamp_s(capture) != key_s:
                        break
                    yield round(key_s, 6), partial(self._pixels, capture)
                else:
                    return
        t, origin_s = None, 0.0
        with self._opened("nonref" if sparse else None) as capture:
            for stamp_s in self._grab_all(capture):
                if t is None:
                    origin_s = stamp_s
                elif stamp_s - origin_s <= t:  # joined files restart their timestamps
                    origin_s = stamp_s - t - 1 / self.fps
                t = stamp_s - origin_s
                yield round(t, 6), partial(self._pixels, capture)
        if t is None:
            raise self._undecodable()

    def _keys_come_every(self, period_s: float) -> bool:
        keys_s = self._packets.keys_s
        gaps_s = np.diff([*keys_s, self.duration_s])
        return keys_s[:1] == [0] and bool(((gaps_s > 0) & (gaps_s <= period_s)).all())

    def _grab_all(self, capture: cv2.VideoCapture) -> Iterator[float]:
        """Decode each frame in turn, and yield its timestamp."""
        misses = 0
        for index in count():
            # The end of the file and a damaged frame look the same, until a good one follows.
            if not capture.grab():
                misses += 1
                if misses > _MAX_DAMAGED_FRAMES:
                    return
                continue
            if misses:
                say(f"{self.path}: has damaged frames, which are left out. Copy it again.")
            misses = 0
            yield index / self.fps if self._headers.raw else _stamp_s(capture)

    def _pixels(self, capture: cv2.VideoCapture) -> Image:
        converted, image = capture.retrieve()
        if not converted:
            raise self._undecodable()
        if self._headers.mirrored:  # OpenCV has made the turn already, but never the flip
            image = cv2.flip(image, 1 if self._sideways else 0)
        return image if image.shape[1::-1] == self.size else cv2.resize(image, self.size)

    @cached_property
    def _packets(self) -> _Packets:
        """Headers only guess at a video's length, so count."""
        stamps_s, keys_s = array("d"), []
        with self._opened() as capture:
            capture.set(cv2.CAP_PROP_FORMAT, -1)  # packets, not pictures
            while capture.grab():
                stamps_s.append(_stamp_s(capture))
                if capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
                    keys_s.append(stamps_s[-1])
        frame_count, period_s = len(stamps_s), 1 / self.fps
        if not frame_count:
            raise self._undecodable()
        stamps = np.array(stamps_s)
        stamps = stamps[stamps != 0]  # which is what a packet without a timestamp reads
        if self._headers.raw or not stamps.size:  # OpenCV 4.8 times no packet
            duration_s = frame_count * period_s
        else:
            joins = np.flatnonzero(np.diff(stamps) < -_REORDERED_S) + 1
            duration_s = sum(float(part.max()) + period_s for part in np.split(stamps, joins))
        shown_s = self._headers.shown_s
        if shown_s and shown_s < duration_s - period_s:
            frame_count, duration_s = max(round(frame_count * shown_s / duration_s), 1), shown_s
        return _Packets(frame_count, duration_s, keys_s)

    @contextmanager
    def _opened(self, skip: Skip | None = None) -> Iterator[cv2.VideoCapture]:
        capture = open_ffmpeg(address_of(self.path), threads=self._threads, skip=skip)
        try:
            yield capture
        finally:
            capture.release()

    def _undecodable(self) -> HereaboutsError:
        return HereaboutsError(
            f"{self.path}: is cut off, damaged or not a video that can be decoded here. "
            "Copy it again, or convert it with: ffmpeg -i FILE converted.mp4"
        )


def _stamp_s(capture: cv2.VideoCapture) -> float:
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _shown_size(capture: cv2.VideoCapture, sideways: bool) -> Size:
    """Return the upright size, with the stored rows stretched until their pixels are square."""
    width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    stretch = across / down if min(across, down) > 0 else 1
    if abs(stretch - 1) < _NEARLY_SQUARE:
        stretch = 1
    if sideways:
        return round(width), round(height * stretch)
    return round(width * stretch), round(height)


def open_recording(path: Path | str) -> Recording:
    """Open a video, a photo or a folder of photos. A cut-off video is refused here."""
    path = Path(path)
    if not path.is_dir():
        is_photo = path.suffix.lower() in kinds.PHOTO_SUFFIXES
        return Photos(path, [path]) if is_photo else Video(path)
    files = [file for file in kinds.listing(path) if kinds.is_photo(file)]
    if not files:
        raise HereaboutsError(f"{path}: holds no photos. Give a folder of photos, or a video file.")
    return Photos(path, files)
