"""A video, a photo or a folder of photos, read on its own timestamps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av

from hereabouts.device.sources import kinds
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.notes import read_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.device.sources.video import VideoFile
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

# A capture time, and a way to get its pixels.
Pending = tuple[float, Callable[[], Image]]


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

        `wanted` is asked about each of their times, once the caller is done with the frame before,
        and spares the rest their pixels.
        """
        return (Frame(t, pixels()) for t, pixels in self.pending(max_fps, start_s) if wanted(t))

    def pending(self, max_fps: float | None = None, start_s: float = 0) -> Iterator[Pending]:
        """As `frames`, but pixels cost nothing until they are asked for."""
        if max_fps is not None and not 0 < max_fps < math.inf:
            raise HereaboutsError(f"{self.path}: cannot be read at {max_fps} frames a second.")
        last_slot = -1.0
        for t, pixels in self._candidates(max_fps or math.inf, start_s):
            # Containers round their timestamps, so a frame may be a little early for its slot.
            slot = math.floor(t * max_fps + min(max_fps / self.fps, 1) / 4) if max_fps else t
            if t >= start_s and slot > last_slot:
                last_slot = slot
                yield t, pixels

    @abstractmethod
    def _candidates(self, max_fps: float, start_s: float) -> Iterator[Pending]: ...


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

    def _candidates(self, max_fps: float, start_s: float) -> Iterator[Pending]:
        return ((t, partial(read_photo, file)) for t, file in self.photos)


class Video(Recording):
    """Frames come as a player shows them: turned, unmirrored, trimmed and with square pixels."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = VideoFile(path)
        self.size, self.fps = self._file.display.size, self._file.fps

    @property
    def frame_count(self) -> int:
        return self._file.index.frame_count

    @property
    def duration_s(self) -> float:
        return self._file.index.duration_s

    def _candidates(self, max_fps: float, start_s: float) -> Iterator[Pending]:
        convert = self._file.display.converter()
        for t, picture in self._file.pictures(max_fps, start_s):
            yield round(t, 6), partial(self._pixels, picture, convert)

    def _pixels(self, picture: av.VideoFrame, convert: Callable[[av.VideoFrame], Image]) -> Image:
        try:
            return convert(picture)
        except av.FFmpegError as error:
            raise self._file.undecodable() from error


def open_recording(path: Path | str) -> Recording:
    """Open a video, a photo, or a folder of photos or of one video. A cut-off video is refused."""
    path = Path(path)
    if not path.is_dir():
        is_photo = path.suffix.lower() in kinds.PHOTO_SUFFIXES
        return Photos(path, [path]) if is_photo else Video(path)
    files = [file for file in kinds.listing(path) if kinds.is_photo(file)]
    if files:
        return Photos(path, files)
    recordings = kinds.recordings_in(path)
    if len(recordings) > 1:
        raise HereaboutsError(
            f"{path}: holds {len(recordings)} recordings. Name one, such as {recordings[0]}."
        )
    return open_recording(recordings[0])
