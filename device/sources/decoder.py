"""Go through a video, decoding no more of it than the frames wanted need."""

import math
from array import array
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hereabouts.device.logs import say
from hereabouts.device.sources.ffmpeg import Skip, address_of, open_ffmpeg
from hereabouts.device.sources.headers import Headers

_MAX_DAMAGED_FRAMES = 300  # in a row
_REORDERED_S = 1.0  # packets are never further out of order than this
_SKIP_ABOVE = 4  # frames for each one wanted; encoders seldom leave so many in a row unreferenced
_MOST_KEY_FPS = 2  # cameras write no more key frames than this, so above it they are not counted
_SEEK_EARLY_S = 1.0

# A frame's time, and the capture that has just grabbed it.
Grabbed = tuple[float, cv2.VideoCapture]


class Packets(NamedTuple):
    frame_count: int
    duration_s: float
    keys_s: list[float]  # the timestamps of the key frames


@dataclass
class Decoder:
    path: Path
    headers: Headers
    fps: float
    threads: int

    def frames(self, max_fps: float, start_s: float) -> Iterator[Grabbed]:
        """Grab at least a frame in each 1 / `max_fps` seconds from `start_s` on.

        Each short cut checks its timestamps as it goes and tells whether it got to the end. If it
        did not, the next way starts over, so the caller must pass over times that it has had.
        """
        sparse = not self.headers.raw and self.fps > _SKIP_ABOVE * max_fps
        finished = False
        if sparse and max_fps <= _MOST_KEY_FPS and self._keys_come_every(1 / max_fps):
            finished = yield from self._key_frames()
        if not finished and start_s > _SEEK_EARLY_S and self.headers.mp4:
            finished = yield from self._after_seeking(start_s)
        if not finished:
            yield from self._from_the_start("nonref" if sparse else None)

    @cached_property
    def packets(self) -> Packets:
        """Headers only guess at a video's length, so count its frames without decoding them."""
        stamps_s, keys_s = array("d"), []
        with self._opened() as capture:
            capture.set(cv2.CAP_PROP_FORMAT, -1)  # packets, not pictures
            while capture.grab():
                stamps_s.append(_stamp_s(capture))
                if capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
                    keys_s.append(stamps_s[-1])
        frame_count, period_s = len(stamps_s), 1 / self.fps
        stamps = np.array(stamps_s)
        stamps = stamps[stamps != 0]  # which is what a packet without a timestamp reads
        if self.headers.raw or not stamps.size:  # a Jetson's OpenCV 4.8 times no packet
            duration_s = frame_count * period_s
        else:
            joins = np.flatnonzero(np.diff(stamps) < -_REORDERED_S) + 1
            duration_s = sum(max(part.max(), 0) + period_s for part in np.split(stamps, joins))
        shown_s = self.headers.shown_s
        if shown_s and shown_s < duration_s - period_s:
            frame_count, duration_s = max(round(frame_count * shown_s / duration_s), 1), shown_s
        return Packets(frame_count, float(duration_s), keys_s)

    def _keys_come_every(self, period_s: float) -> bool:
        _, duration_s, keys_s = self.packets
        gaps_s = np.diff([*keys_s, duration_s])
        return keys_s[:1] == [0] and bool(((gaps_s > 0) & (gaps_s <= period_s)).all())

    def _key_frames(self) -> Generator[Grabbed, None, bool]:
        """Some streams lose or reorder their key frames when the frames between are skipped."""
        with self._opened("nonkey") as capture:
            for key_s in self.packets.keys_s:
                if not capture.grab() or _stamp_s(capture) != key_s:
                    return False
                yield key_s, capture
        return True

    def _after_seeking(self, start_s: float) -> Generator[Grabbed, None, bool]:
        """OpenCV seeks by the mean rate, so where the rate varies it can land too late."""
        with self._opened() as capture:
            capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (start_s - _SEEK_EARLY_S))
            stamps_s = self._grab_all(capture)
            if (first_s := next(stamps_s, math.inf)) > start_s:
                return False
            for stamp_s in chain([first_s], stamps_s):
                yield stamp_s, capture
        return True

    def _from_the_start(self, skip: Skip | None) -> Iterator[Grabbed]:
        t, origin_s = None, 0.0
        with self._opened(skip) as capture:
            for stamp_s in self._grab_all(capture):
                if t is None:
                    origin_s = stamp_s
                elif stamp_s - origin_s <= t:  # joined files restart their timestamps
                    origin_s = stamp_s - t - 1 / self.fps
                t = stamp_s - origin_s
                yield t, capture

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
            yield index / self.fps if self.headers.raw else _stamp_s(capture)

    @contextmanager
    def _opened(self, skip: Skip | None = None) -> Iterator[cv2.VideoCapture]:
        capture = open_ffmpeg(address_of(self.path), threads=self.threads, skip=skip)
        try:
            yield capture
        finally:
            capture.release()


def _stamp_s(capture: cv2.VideoCapture) -> float:
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
