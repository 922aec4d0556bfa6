"""A video, a photo or a folder of photos, read on its own timestamps."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2

from hereabouts.device.files import reading
from hereabouts.device.logs import say
from hereabouts.device.sources import h264, kinds
from hereabouts.device.sources.decoder import Decoder, Packets
from hereabouts.device.sources.ffmpeg import address_of, open_ffmpeg
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.device.sources.headers import read_headers
from hereabouts.device.sources.notes import read_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

RAW_FPS = 30.0  # the default of rpicam-vid
_START_BYTES = 4096  # within which a raw stream states its rate
_NEARLY_SQUARE = 0.02  # scaling to an even size leaves pixels a little out of square
# FFmpeg offers a text file as a video, and a song's cover too.
_TEXT_ART, _COVER_ART_FPS = cv2.VideoWriter.fourcc(*"ansi"), 90000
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

    def frames(
        self,
        max_fps: float | None = None,
        start_s: float = 0,
        wanted: Callable[[float], bool] = lambda t: True,
    ) -> Iterator[Frame]:
        """Yield frames from `start_s` on: all, or one in each 1 / `max_fps` seconds.

        `wanted` is asked about each of their times, in order, and spares the rest their pixels.
        """
        if max_fps is not None and not 0 < max_fps < math.inf:
            raise HereaboutsError(f"{self.path}: cannot be read at {max_fps} frames a second.")
        last_slot = -1.0
        for t, pixels in self._pending(max_fps or math.inf, start_s):
            # Containers round their timestamps, so a frame may be a little early for its slot.
            slot = math.floor(t * max_fps + min(max_fps / self.fps, 1) / 4) if max_fps else t
            if t >= start_s and slot > last_slot:
                last_slot = slot
                if wanted(t):
                    yield Frame(t, pixels())

    @abstractmethod
    def _pending(self, max_fps: float, start_s: float) -> Iterator[_Pending]: ...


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

    def _pending(self, max_fps: float, start_s: float) -> Iterator[_Pending]:
        return ((t, partial(read_photo, file)) for t, file in self.photos)


class Video(Recording):
    """Frames come as a player shows them: turned, unmirrored, trimmed and with square pixels."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with reading(path) as file:
            start = file.read(_START_BYTES)
            self._headers = read_headers(file, path.suffix.lower() in kinds.RAW_VIDEO_SUFFIXES)
        if self._headers.cut_off:
            raise HereaboutsError(f"{path}: is cut off. Copy or record it again.")
        capture = open_ffmpeg(address_of(path))
        self.fps = capture.get(cv2.CAP_PROP_FPS)
        self._sideways = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        self.size = _shown_size(capture, self._sideways)
        codec = capture.get(cv2.CAP_PROP_FOURCC)
        # The top byte of a planar format's code is its bit depth.
        depth = int(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) >> 24
        capture.release()
        is_art = codec == _TEXT_ART or self.fps == _COVER_ART_FPS
        if is_art or min(*self.size, self.fps) <= 0:
            raise self._undecodable()
        check_size(self.size, path)
        if self._headers.raw:
            if not (stated := h264.stated_fps(start)):
                say(
                    f"{path}: has no timestamps, so {RAW_FPS:g} frames a second are assumed. For "
                    "another rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
                )
            self.fps = stated or RAW_FPS
        if depth == 10 and cv2.__version__.startswith("4."):
            say(f"{path}: if this is HDR, OpenCV 4 leaves its colours pale. Use OpenCV 5 for it.")
        threads = _THREADS if math.prod(self.size) > _THREADS_ABOVE_PIXELS else 1
        self._decoder = Decoder(path, self._headers, self.fps, threads)

    @property
    def frame_count(self) -> int:
        return self._packets().frame_count

    @property
    def duration_s(self) -> float:
        return self._packets().duration_s

    def _packets(self) -> Packets:
        if not self._decoder.packets.frame_count:
            raise self._undecodable()
        return self._decoder.packets

    def _pending(self, max_fps: float, start_s: float) -> Iterator[_Pending]:
        t = None
        for t, capture in self._decoder.frames(max_fps, start_s):
            yield round(t, 6), partial(self._pixels, capture)
        if t is None:
            raise self._undecodable()

    def _pixels(self, capture: cv2.VideoCapture) -> Image:
        converted, image = capture.retrieve()
        if not converted:
            raise self._undecodable()
        if self._headers.mirrored:  # OpenCV has made the turn already, but never the flip
            image = cv2.flip(image, 1 if self._sideways else 0)
        return image if image.shape[1::-1] == self.size else cv2.resize(image, self.size)

    def _undecodable(self) -> HereaboutsError:
        return HereaboutsError(
            f"{self.path}: is cut off, damaged or not a video that can be decoded here. "
            "Copy it again, or convert it with: ffmpeg -i FILE converted.mp4"
        )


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
