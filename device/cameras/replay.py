"""A recording that plays the part of a camera: at its own speed, over and over."""

import time
from collections.abc import Generator

from hereabouts.device.cameras.camera import Camera
from hereabouts.device.sources.recording import Pending, Recording
from hereabouts.models.arrays import Image

_LONGEST_GAP_S = 1.0  # photos can be hours apart
_MOST_LATE_S = 0.1  # a video that decodes slowly plays slowly


class Replay(Camera):
    def __init__(self, recording: Recording) -> None:
        self.note = recording.note
        self._frames = self._play(recording)

    @staticmethod
    def _play(recording: Recording) -> Generator[Pending, None, None]:
        due_s = time.monotonic()
        while True:
            last_t = -1 / recording.fps
            for t, pixels in recording.pending():
                gap_s = min(t - last_t, _LONGEST_GAP_S)
                due_s = max(due_s + gap_s, time.monotonic() - _MOST_LATE_S)
                last_t = t
                time.sleep(max(due_s - time.monotonic(), 0))
                yield due_s, pixels

    def grab(self) -> float:
        captured_s, self._pixels = next(self._frames)
        return captured_s

    def retrieve(self) -> Image:
        return self._pixels()

    def close(self) -> None:
        self._frames.close()
