"""Write frames to an MP4 file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from hereabouts.device.sources.ffmpeg import address_of, silence_opencv
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import Video
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import replacing

_LONGEST_GAP_S = 2  # a longer one, such as a pause, is cut short


@contextmanager
def writing_video(path: Path, fps: float) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame. The file appears, whole, when the block ends."""
    if path.suffix.lower() != ".mp4":
        raise HereaboutsError(f"{path}: videos are written as MP4. End the name with .mp4.")
    silence_opencv()
    with replacing(path) as draft:
        draft.touch()
        encoder = _Encoder(draft, fps)
        try:
            yield encoder.add
        finally:
            encoder.writer.release()
        try:  # OpenCV reports no failure to write
            whole = Video(draft).frame_count >= encoder.count  # Ctrl+C may cut `add` short
        except HereaboutsError:
            whole = False
        if encoder.size is None:
            raise HereaboutsError(f"{path}: is not written, since no frame came. Check the source.")
        if not whole:
            raise HereaboutsError(f"{path}: cannot be written. Check the free space.")


class _Encoder:
    """The file has a constant rate, so frames are repeated or dropped to keep their times."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self.writer = cv2.VideoWriter()
        self.size: tuple[int, int] | None = None
        self.count = 0

    def add(self, frame: Frame) -> None:
        if self.size is None:
            self.size, self._start_s, self._last = frame.size, frame.t, frame.image
            # MPEG-4 part 2 is the codec that every OpenCV build can write.
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            self.writer.open(address_of(self._path), cv2.CAP_FFMPEG, codec, self._fps, self.size)
        behind = round((frame.t - self._start_s) * self._fps) - self.count
        repeats = min(behind, round(_LONGEST_GAP_S * self._fps))
        self._start_s += (behind - repeats) / self._fps
        if behind >= 0:
            image = frame.image if frame.size == self.size else cv2.resize(frame.image, self.size)
            for picture in [self._last] * repeats + [image]:
                self.writer.write(picture)
            self._last = image
            self.count += repeats + 1
