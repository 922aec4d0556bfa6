"""Write frames to an MP4 file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Final

import av
import cv2
import numpy as np
from av.container import OutputContainer

from hereabouts.device.outputs import sync_folder, unwritable, writing_output
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.video import address_of
from hereabouts.models.arrays import Image
from hereabouts.models.errors import HereaboutsError

_LONGEST_GAP_S = 2  # a longer one, such as a pause, is cut short
_CODEC: Final = "mpeg4"  # in every FFmpeg, and far cheaper than H.264 on a small board
_QUANTISER = 3  # from 1, the finest, to 31
_MOST_TICKS_PER_S = 65535  # that the codec can state
_KEY_EVERY = 12  # frames
# Each key frame starts a fragment that needs nothing written after it.
_FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}


@contextmanager
def writing_video(
    path: Path, fps: float, in_place: bool = False
) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame. The file appears, whole, when the block ends.

    With `in_place` the file must be new, and it grows under its own name. However the block or the
    program ends, even by a power cut, it is a video that lacks about a second at most.
    """
    if path.suffix.lower() != ".mp4":
        raise HereaboutsError(f"{path}: videos are written as MP4. End the name with .mp4.")
    with _created(path) if in_place else writing_output(path) as target:
        with target.open("ab") as file:
            encoder = _Encoder(target, fps, file.fileno() if in_place else None)
            try:
                try:
                    yield encoder.add
                finally:
                    encoder.close()
            except av.FFmpegError as error:
                raise unwritable(path, error.strerror) from error
        if not encoder.count:
            raise HereaboutsError(f"{path}: is not written, since no frame came. Check the source.")


@contextmanager
def _created(path: Path) -> Iterator[Path]:
    """Yield a new file, which is removed only if it stays empty."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    try:
        with suppress(OSError):  # some network drives refuse
            sync_folder(path.parent)
        yield path
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()


class _Encoder:
    """The file has a constant rate, so frames are repeated or dropped to keep their times."""

    _stream: av.VideoStream
    _last: Image

    def __init__(self, path: Path, fps: float, synced: int | None) -> None:
        """`synced` is the file's descriptor, if each second of it must reach the disk."""
        self._address, self._fps, self._synced = address_of(path), fps, synced
        self._container: OutputContainer | None = None
        self.count = 0

    def add(self, frame: Frame) -> None:
        container = self._container or self._open(frame)
        behind = round((frame.t - self._start_s) * self._fps) - self.count
        repeats = min(behind, round(_LONGEST_GAP_S * self._fps))
        self._start_s += (behind - repeats) / self._fps
        if behind >= 0:
            image = frame.image if frame.size == self._size else cv2.resize(frame.image, self._size)
            for each in [self._last] * repeats + [image]:
                self._write(container, each)
            self._last = image

    def close(self) -> None:
        if self._container is not None:
            with self._container:
                if self.count:
                    self._container.mux(self._stream.encode(None))
            self._sync()

    def _open(self, first: Frame) -> OutputContainer:
        self._size, self._start_s, self._last = first.size, first.t, first.image
        options = {} if self._synced is None else _FRAGMENTED
        self._container = av.open(self._address, "w", "mp4", container_options=options)
        rate = Fraction(self._fps).limit_denominator(_MOST_TICKS_PER_S // (int(self._fps) + 1))
        self._stream = self._container.add_stream(_CODEC, rate)
        codec = self._stream.codec_context
        codec.width, codec.height = self._size
        codec.pix_fmt, codec.thread_count = "yuv420p", 1
        codec.qmin = codec.qmax = _QUANTISER
        codec.gop_size = _KEY_EVERY if self._synced is None else max(round(self._fps), 1)
        return self._container

    def _write(self, container: OutputContainer, image: Image) -> None:
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
        picture.pts = self.count
        self.count += 1
        for packet in self._stream.encode(picture):
            ends_fragment = packet.is_keyframe
            container.mux(packet)
            if ends_fragment:
                self._sync()

    def _sync(self) -> None:
        if self._synced is not None:
            os.fsync(self._synced)
