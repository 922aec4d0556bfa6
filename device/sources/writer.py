"""Write frames to an MP4 file."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, Final

import av
import cv2
import numpy as np

from hereabouts.device.logs import log
from hereabouts.device.outputs import growing_output, unwritable, writing_output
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

    With `in_place` it grows under its own name from the first frame on. However the block or the
    program ends, even by a power cut, it is a video that lacks about a second at most.
    """
    if path.suffix.lower() != ".mp4":
        raise HereaboutsError(f"{path}: videos are written as MP4. End the name with .mp4.")
    encoder = None

    def add(frame: Frame) -> None:
        nonlocal encoder
        if not encoder:
            target = stack.enter_context((growing_output if in_place else writing_output)(path))
            synced = stack.enter_context(target.open("ab")) if in_place else None
            encoder = stack.enter_context(closing(_Encoder(target, fps, frame, synced)))
        encoder.add(frame)

    try:
        with ExitStack() as stack:
            yield add
    except (av.FFmpegError, OSError) as error:
        raise unwritable(path, error.strerror) from error
    if not encoder:
        raise HereaboutsError(f"{path}: is not written, since no frame came. Check the source.")


def name_old_drafts(folder: Path) -> None:
    for draft in (*folder.glob(".*.draft.mp4"), *folder.glob("*/.*.draft.mp4")):
        log.warning("%s: is hidden footage from a recording that was cut off. Delete it.", draft)


class _Encoder:
    """The file has a constant rate, so frames are repeated or dropped to keep their times."""

    def __init__(self, path: Path, fps: float, first: Frame, synced: BinaryIO | None) -> None:
        """`synced` is the open file, if each second of it must reach the disk."""
        self._fps, self._synced, self._count = fps, synced, 0
        self._size, self._start_s, self._last = first.size, first.t, first.image
        options = _FRAGMENTED if synced else {}
        self._container = av.open(address_of(path), "w", "mp4", container_options=options)
        rate = Fraction(fps).limit_denominator(_MOST_TICKS_PER_S // (int(fps) + 1))
        self._stream = self._container.add_stream(_CODEC, rate)
        codec = self._stream.codec_context
        codec.width, codec.height = self._size
        codec.pix_fmt, codec.thread_count = "yuv420p", 1
        codec.qmin = codec.qmax = _QUANTISER
        codec.gop_size = max(round(fps), 1) if synced else _KEY_EVERY

    def add(self, frame: Frame) -> None:
        behind = round((frame.t - self._start_s) * self._fps) - self._count
        repeats = min(behind, round(_LONGEST_GAP_S * self._fps))
        self._start_s += (behind - repeats) / self._fps
        if behind >= 0:
            image = frame.image if frame.size == self._size else cv2.resize(frame.image, self._size)
            for each in [self._last] * repeats + [image]:
                self._write(each)
            self._last = image

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))
        self._sync()

    def _write(self, image: Image) -> None:
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
        picture.pts = self._count
        self._count += 1
        for packet in self._stream.encode(picture):
            ends_fragment = packet.is_keyframe
            self._container.mux(packet)
            if ends_fragment:
                self._sync()

    def _sync(self) -> None:
        if self._synced:
            os.fsync(self._synced)
