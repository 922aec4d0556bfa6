"""A clip's frames, shrunk and compressed in memory so that they can be visited in any order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.device.sources.recording import Recording
from hereabouts.export.objects.marks import Mark
from hereabouts.export.objects.stills import capped, from_jpeg, to_jpeg
from hereabouts.models.arrays import Floats, Image, Size
from hereabouts.models.errors import HereaboutsError

FPS = 10
REACH_S = 10.0  # the furthest that a mark is carried
MAX_FRAMES = 6000
_LONG_SIDE_PX = 800
_EARLY = 0.95  # of a step, as containers round their timestamps


@dataclass(frozen=True)
class FrameCache:
    times: Floats
    sizes: list[Size]  # of the source frames, in whose pixels marks are given
    jpegs: list[bytes]

    def index_at(self, t: float) -> int:
        return int(np.abs(self.times - t).argmin())

    def image(self, index: int, long_side_px: int) -> Image:
        return capped(from_jpeg(self.jpegs[index]), long_side_px)


def cache_frames(recording: Recording, marks: Sequence[Mark], whole: bool = False) -> FrameCache:
    """Check a clip's marks. Keep their very frames, and those in reach of them or else all."""
    for mark in marks:
        mark.check_time(recording.duration_s)
    marked = np.array([mark.t for mark in marks])
    step_s = max(1 / FPS, recording.duration_s / MAX_FRAMES if whole else 0)
    times: list[float] = []
    sizes, jpegs = [], []

    def wanted(t: float) -> bool:
        away_s = np.abs(marked - t).min(initial=np.inf)
        due = not times or t - times[-1] >= step_s * _EARLY
        return (due and (whole or away_s <= REACH_S)) or away_s <= 0.5 / recording.fps

    start_s = 0 if whole else max(marked.min() - REACH_S, 0)
    end_s = np.inf if whole else marked.max() + REACH_S
    for frame in recording.frames(start_s=start_s, wanted=lambda t: t > end_s or wanted(t)):
        if frame.t > end_s:
            break
        times.append(frame.t)
        sizes.append(frame.size)
        jpegs.append(to_jpeg(capped(frame.image, _LONG_SIDE_PX)))
    cache = FrameCache(np.array(times), sizes, jpegs)
    for mark in marks:
        if not times or abs(times[cache.index_at(mark.t)] - mark.t) > REACH_S:
            raise HereaboutsError(
                f"{mark.where}: {mark.clip} has no frame near {mark.t:g} s. Give the time of one."
            )
        mark.check_box(sizes[cache.index_at(mark.t)])
    return cache
