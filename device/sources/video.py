"""Read a video file with PyAV, decoding no more of it than the frames wanted need."""

import math
import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from hereabouts.device.files import reading
from hereabouts.device.logs import say
from hereabouts.device.sources.frame import check_size
from hereabouts.device.sources.pixels import Display
from hereabouts.models.errors import HereaboutsError

RAW_FPS = 30  # the default of rpicam-vid
# Before PyAV 19, a title that is not UTF-8 makes a file unreadable by default.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
# FFmpeg's names for formats. It goes by the content: `rpicam-vid -o clip.mp4` can write a raw one.
_RAW, _INDEXED = ("h264", "hevc", "mjpeg", "jpeg_pipe"), ("mov", "matroska")
_TEXT = "tty"  # it offers a text file as a video
# FFmpeg decodes pictures to learn about a file, which is needless when an MP4 is opened again.
_NO_PROBING = {"probesize": "32", "skip_frame": "all"}
_REORDERED_FRAMES = 16  # packets are never further out of order than this
_SEEK_EARLY_S = 1.0
_SKIP_ABOVE = 4  # frames for each one wanted; encoders seldom leave so many in a row unreferenced
_MOST_KEY_FPS = 2  # cameras write no more key frames than this, so above it they are not counted
# Threads cost a little more CPU in all, which pays only where decoding keeps the user waiting.
_THREADS, _THREADS_ABOVE_PIXELS = min(os.cpu_count() or 1, 4), 1920 * 1080


class Index(NamedTuple):
    frame_count: int
    duration_s: float
    keys_s: list[float]  # the times of the key frames


class VideoFile:
    """The first video track of a file. Each reading opens it anew, so threads can share this."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path):
            self._address = address_of(path)
        self._format = ""
        with self._opened() as (container, stream):
            self._format = container.format.name.partition(",")[0]
            if self._format == _TEXT:
                raise self.undecodable()
            check_size((stream.codec_context.width, stream.codec_context.height), path)
            self.fps, self._time_base = self._rate(stream), _ratio(stream)
            first = self._first_picture(stream, self._packets(container, stream))
            self.display = Display(stream, first, path)
            self._origin_s = self._stamp_s(first) or 0.0
            self._interlaced = first.interlaced_frame
        check_size(self.display.size, path)
        if self._ends_early(from_the_start=False) and self._ends_early(from_the_start=True):
            raise HereaboutsError(f"{path}: is cut off. Copy or record it again.")

    @cached_property
    def index(self) -> Index:
        """Headers only guess at a video's length, so count its frames without decoding them."""
        stamps_s, keys_s = array("d"), []
        with self._opened() as (container, stream):
            for packet in self._packets(container, stream):
                if not packet.is_discard:  # hidden by a trim
                    stamp_s = _seconds(packet.pts, self._time_base)
                    if stamp_s is None or self._format in _RAW:
                        stamp_s = self._origin_s + len(stamps_s) / self.fps
                    stamps_s.append(stamp_s - self._origin_s)
                    keys_s += [stamps_s[-1]] * packet.is_keyframe
        if not stamps_s:
            raise self.undecodable()
        joins = np.flatnonzero(np.diff(stamps_s) < -_REORDERED_FRAMES / self.fps) + 1
        parts = np.split(np.array(stamps_s), joins)
        return Index(len(stamps_s), float(sum(np.ptp(p) + 1 / self.fps for p in parts)), keys_s)

    def pictures(self, max_fps: float, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield times and pictures: at least one in each 1 / `max_fps` seconds from `start_s`."""
        sparse = self._format not in _RAW and self.fps > _SKIP_ABOVE * max_fps
        if sparse and max_fps <= _MOST_KEY_FPS and self._keys_come_every(1 / max_fps):
            return self._key_pictures(start_s)
        return self._all_pictures(start_s, sparse)

    def undecodable(self) -> HereaboutsError:
        return HereaboutsError(
            f"{self.path}: is cut off, damaged or not a video that can be decoded here. "
            "Copy it again, or convert it with: ffmpeg -i FILE converted.mp4"
        )

    def _first_picture(self, stream: av.VideoStream, packets: Iterator[av.Packet]) -> av.VideoFrame:
        """A key frame that is asked for by itself comes without the frames after it."""
        start = list(islice(packets, 1))
        for some in (start, chain(start, packets)):
            for picture in self._decoded(stream, some):
                return picture
            stream.codec_context.flush_buffers()
        raise self.undecodable()

    def _all_pictures(self, start_s: float, sparse: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        t, origin_s, period_s = None, self._origin_s, 1 / self.fps
        with self._opened() as (container, stream):
            if sparse:
                stream.codec_context.skip_frame = "NONREF"
            if sought := start_s > _SEEK_EARLY_S and self._format in _INDEXED:
                _seek(container, stream, origin_s + start_s - _SEEK_EARLY_S)
            for picture in self._decoded(stream, self._packets(container, stream)):
                stamp_s = self._stamp_s(picture)
                if stamp_s is None:
                    t = 0.0 if t is None else t + period_s
                else:
                    if t is None and not sought:
                        origin_s = stamp_s
                    elif t is not None and stamp_s - origin_s <= t:  # joined files start over
                        origin_s = stamp_s - t - period_s
                    t = stamp_s - origin_s
                yield t, picture
        if t is None and not start_s:
            raise self.undecodable()

    def _keys_come_every(self, period_s: float) -> bool:
        _, duration_s, keys_s = self.index
        gaps_s = np.diff([*keys_s, duration_s]).round(6)
        regular = keys_s[:1] == [0] and bool(((gaps_s > 0) & (gaps_s <= period_s)).all())
        return regular and not self._interlaced  # whose key packet can be half a picture

    def _key_pictures(self, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Decode each by itself: in a row, those of an open group of pictures get out of order."""
        with self._opened() as (container, stream):
            stream.codec_context.skip_frame = "NONKEY"
            packets = self._packets(container, stream)
            keys = (packet for packet in packets if packet.is_keyframe and not packet.is_discard)
            for t, packet in zip(self.index.keys_s, keys, strict=False):
                if t >= start_s:
                    pictures = list(self._decoded(stream, [packet]))
                    if not pictures:  # some cameras spread a key frame over many frames
                        yield from self._all_pictures(t, sparse=True)
                        return
                    stream.codec_context.flush_buffers()
                    yield t, pictures[0]

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        for packet in _demuxed(container, stream):
            if not (packet.is_corrupt and self._format == "mov"):  # the torn end of a fragment
                yield packet

    def _decoded(
        self, stream: av.VideoStream, packets: Iterable[av.Packet]
    ) -> Iterator[av.VideoFrame]:
        good = damaged = False
        for packet in chain(packets, [None]):  # None asks for the pictures still held back
            try:
                pictures = stream.codec_context.decode(packet)
            except av.FFmpegError:
                damaged = good  # a stream that was joined late starts with packets of no use
                continue
            for picture in pictures:
                if damaged:
                    say(f"{self.path}: has damaged frames, which are left out. Copy it again.")
                good, damaged = True, False
                yield picture

    def _stamp_s(self, picture: av.VideoFrame) -> float | None:
        if self._format in _RAW:
            return None
        # AVI times only the order of decoding.
        return _seconds(picture.dts if self._format == "avi" else picture.pts, self._time_base)

    def _rate(self, stream: av.VideoStream) -> float:
        if self._format not in _RAW:
            return float(stream.average_rate or stream.guessed_rate or RAW_FPS)
        if not (stated := stream.codec_context.framerate):
            say(
                f"{self.path}: has no timestamps, so {RAW_FPS} frames a second are assumed. For "
                "another rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
            )
        return float(stated or RAW_FPS)

    def _ends_early(self, from_the_start: bool) -> bool:
        """Tell whether the packets stop short of a length that the file states.

        A look at its last seconds is enough to clear most files.
        """
        with self._opened() as (container, stream):
            if self._format == "matroska" and container.duration and not stream.duration:
                stated_s, stated_frames = container.duration / av.time_base, math.inf
            elif self._format in ("mov", "avi") and stream.frames:
                ticks = stream.frames if self._format == "avi" else stream.duration or 0
                stated_s = _seconds((stream.start_time or 0) + ticks, self._time_base) or 0
                stated_frames = stream.frames
            else:
                return False
            if not from_the_start:
                _seek(container, stream, stated_s - _SEEK_EARLY_S)
            end_s, frames, torn = 0.0, 0, False
            for packet in _demuxed(container):
                ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, _seconds(ticks, _ratio(packet)) or 0)
                torn = packet.is_corrupt
                frames += packet.stream_index == stream.index and not torn
        return frames < stated_frames and (torn or end_s < stated_s - 2 / self.fps)

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        options = _NO_PROBING if self._format == "mov" else {}
        try:
            with _container(self._address, options) as container:
                tracks = container.streams.video
                tracks = tuple(t for t in tracks if not t.disposition & Disposition.attached_pic)
                if not tracks or not (codec := tracks[0].codec_context):
                    raise self.undecodable()
                large = codec.width * codec.height > _THREADS_ABOVE_PIXELS
                codec.thread_type, codec.thread_count = "AUTO", _THREADS if large else 1
                yield container, tracks[0]
        except av.FFmpegError as error:
            raise self.undecodable() from error


def address_of(path: Path) -> str:
    """Return a path in a form that FFmpeg cannot mistake for a URL."""
    try:
        os.fsencode(path.name).decode()
    except UnicodeError:  # it would end up in tables and pages
        raise HereaboutsError(f"{str(path)!a}: its name is not UTF-8 text. Rename it.") from None
    return str(path.absolute())


def _container(address: str, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(address, options=options, **ANY_TAGS)
    except (av.error.InvalidDataError, av.error.EOFError):
        # One torn fragment spoils an MP4's whole index, and so each is indexed as it is reached.
        return av.open(address, options=options | {"fflags": "+ignidx"}, **ANY_TAGS)


def _demuxed(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """Yield the packets as far as the file can be read."""
    with suppress(av.error.InvalidDataError, av.error.EOFError):
        yield from (packet for packet in container.demux(*streams) if packet.size)


def _seek(container: InputContainer, stream: av.VideoStream, stamp_s: float) -> None:
    """Go to the key frame before a timestamp. A file with no index stays at its start."""
    with suppress(av.FFmpegError, OverflowError):
        container.seek(int(stamp_s / (stream.time_base or 1)), stream=stream)


def _ratio(owner: av.Packet | av.VideoStream) -> tuple[int, int]:
    """Return the seconds in a tick as plain numbers, since a Fraction for each frame is slow."""
    base = owner.time_base
    return (base.numerator, base.denominator) if base else (0, 1)


def _seconds(ticks: int | None, time_base: tuple[int, int]) -> float | None:
    return None if ticks is None else ticks * time_base[0] / time_base[1]
