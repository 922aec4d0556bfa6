"""A video, a photo or a folder of photos, read on its own timestamps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import cv2

from hereabouts.device.files import reading
from hereabouts.device.logs import say
from hereabouts.device.sources import headers, kinds
from hereabouts.device.sources.ffmpeg import address_of, open_ffmpeg
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.device.sources.notes import read_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

RAW_FPS = 30.0  # the default of rpicam-vid
_MAX_DAMAGED_FRAMES = 300  # in a row
_SPARSE_ABOVE = 4  # frames for each one wanted; encoders seldom leave so many in a row unreferenced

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


class Video(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._raw = path.suffix.lower() in kinds.RAW_VIDEO_SUFFIXES  # has no timestamps
        with reading(path) as file:
            if not self._raw and headers.declared_bytes(file) > path.stat().st_size:
                raise HereaboutsError(f"{path}: is cut off. Copy or record it again.")
            raw_fps = self._raw and headers.h264_fps(file)
            self._edited_s = headers.edited_duration_s(file)
        capture = self._open()
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        self.size = int(width), int(height)
        self.fps = (raw_fps or RAW_FPS) if self._raw else capture.get(cv2.CAP_PROP_FPS)
        is_text = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")  # as art
        if is_text or not min(width, height, self.fps) > 0:
            raise self._undecodable()
        check_size(self.size, path)
        if self._raw and not raw_fps:
            say(
                f"{path}: states no frame rate, so {RAW_FPS:g} a second is assumed. For another: "
                "ffmpeg -r RATE -i FILE -c copy FILE.mp4"
            )
        # The top byte of a planar format's code is its bit depth.
        ten_bit = int(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) >> 24 == 10
        if ten_bit and cv2.__version__.startswith("4."):
            say(f"{path}: if this is HDR, OpenCV 4 leaves its colours pale. Use OpenCV 5 for it.")

    @property
    def frame_count(self) -> int:
        return self._extent[0]

    @property
    def duration_s(self) -> float:
        return self._extent[1]

    @cached_property
    def _extent(self) -> tuple[int, float]:
        """Headers only guess at these, so go through the packets without decoding them."""
        capture = self._open()
        capture.set(cv2.CAP_PROP_FORMAT, -1)
        packets, last_s = 0, 0.0
        while capture.grab():
            last_s = max(last_s, self._stamp_s(capture, packets))
            packets += 1
        if not packets:
            raise self._undecodable()
        duration_s = last_s + 1 / self.fps
        if self._edited_s and self._edited_s < duration_s - 1 / self.fps:
            return max(round(packets * self._edited_s / duration_s), 1), self._edited_s
        return packets, duration_s

    def _open(self, sparse: bool = False) -> cv2.VideoCapture:
        return open_ffmpeg(address_of(self.path), sparse=sparse)

    def _stamp_s(self, capture: cv2.VideoCapture, index: int) -> float:
        return index / self.fps if self._raw else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def _pending(self, max_fps: float) -> Iterator[_Pending]:
        capture = self._open(sparse=not self._raw and self.fps > _SPARSE_ABOVE * max_fps)

        def pixels() -> Image:
            converted, image = capture.retrieve()
            if not converted:
                raise self._undecodable()
            return image

        t, origin_s, misses = -1.0, 0.0, 0
        try:
            for index in count():
                # The end of the file and a damaged frame look the same, until a good one follows.
                if not capture.grab():
                    if (misses := misses + 1) > _MAX_DAMAGED_FRAMES:
                        break
                    continue
                if misses:
                    say(f"{self.path}: has damaged frames, which are left out. Copy it again.")
                stamp_s, misses = self._stamp_s(capture, index), 0
                if t < 0:
                    origin_s = stamp_s
                elif stamp_s - origin_s <= t:  # joined files restart their timestamps
                    origin_s = stamp_s - t - 1 / self.fps
                t = stamp_s - origin_s
                yield round(t, 6), pixels
        finally:
            capture.release()
        if t < 0:
            raise self._undecodable()

    def _undecodable(self) -> HereaboutsError:
        return HereaboutsError(
            f"{self.path}: is cut off, damaged or not a video that can be decoded here. "
            "Copy it again, or convert it with: ffmpeg -i FILE converted.mp4"
        )


def open_recording(path: Path) -> Recording:
    """Open a video, a photo or a folder of photos. A cut-off video is refused here."""
    if not path.is_dir():
        is_photo = path.suffix.lower() in kinds.PHOTO_SUFFIXES
        return Photos(path, [path]) if is_photo else Video(path)
    files = [file for file in kinds.listing(path) if kinds.is_photo(file)]
    if not files:
        raise HereaboutsError(f"{path}: holds no photos. Give a folder of photos, or a video file.")
    return Photos(path, files)
