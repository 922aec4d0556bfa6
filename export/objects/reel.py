"""A clip's frames, shrunk and compressed in memory so that they can be visited in any order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.device.sources.recording import Recording
from hereabouts.export.objects.marks import Mark
from hereabouts.export.objects.stills import capped, from_jpeg, to_jpeg
from hereabouts.models.arrays import Floats, Image, Size

FPS = 10
REACH_S = 10.0  # the furthest that a mark is carried
MAX_FRAMES = 6000
_LONG_SIDE_PX = 800


@dataclass(frozen=True)
class Reel:
    times: Floats
    sizes: list[Size]  # of the source frames, in whose pixels marks are given
    jpegs: list[bytes]

    def index_at(self, t: float) -> int:
        return int(np.abs(self.times - t).argmin())

    def image(self, index: int, long_side_px: int) -> Image:
        return capped(from_jpeg(self.jpegs[index]), long_side_px)


def load_reel(recording: Recording, marks: Sequence[Mark], whole: bool = False) -> Reel:
    """Check a clip's marks. Keep their very frames, and those in reach of them or else all."""
    marked = np.array([mark.t for mark in marks])
    step_s = max(1 / FPS, recording.duration_s / MAX_FRAMES if whole else 0)
    last_s = marked.max(initial=0) + REACH_S
    times, sizes = [-np.inf], []
    jpegs: list[bytes] = []
    for frame in recording.frames():
        if frame.t > last_s and not whole and jpegs:
            break
        away_s = np.abs(marked - frame.t).min(initial=np.inf)
        due = frame.t - times[-1] >= step_s * 0.95 and (whole or away_s <= REACH_S or not jpegs)
        if due or away_s <= 0.5 / recording.fps:
            times.append(frame.t)
            sizes.append(frame.size)
            jpegs.append(to_jpeg(capped(frame.image, _LONG_SIDE_PX)))
    reel = Reel(np.array(times[1:]), sizes, jpegs)
    for mark in marks:
        mark.check(sizes[reel.index_at(mark.t)], recording.duration_s)
    return reel
