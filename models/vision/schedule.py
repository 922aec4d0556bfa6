"""When the next frame is wanted, from a camera or a file, and whether it needs the network."""

import math

from hereabouts.models.vision.quality import FrameQuality
from hereabouts.models.vision.wear import Wear

# The time between looks. Each is a little short of a round figure, since frames come unevenly.
URGENT_EVERY_S = 0.19  # so that a change is announced as soon as it is no glance
USUAL_EVERY_S = 0.29  # looks closer together than this add no accuracy
STILL_EVERY_S, STILL_FPS = 0.95, 1.0
_ANALYSE_EVERY_S = 2.9  # even if the picture seems the same


class Schedule:
    def __init__(self) -> None:
        self.looked_s, self.every_s = -math.inf, USUAL_EVERY_S
        self._analysed: tuple[float, FrameQuality] | None = None

    @property
    def due_s(self) -> float:
        """The time from which the next frame is wanted."""
        return self.looked_s + self.every_s

    @property
    def most_fps(self) -> float:
        """A rate that serves the schedule for now, so that a camera's sensor can save power."""
        return STILL_FPS if self.every_s >= STILL_EVERY_S else math.inf

    def wants(self, t: float) -> bool:
        return t - self.looked_s >= self.every_s

    def needs_analysis(self, t: float, quality: FrameQuality) -> bool:
        """Tell whether a frame can say more than the last one that needed analysis."""
        if self._analysed:
            analysed_s, before = self._analysed
            if t - analysed_s < _ANALYSE_EVERY_S and not quality.differs_from(before):
                return False
        self._analysed = t, quality
        return True

    def plan(
        self,
        t: float,
        quality: FrameQuality,
        wear: Wear,
        place_unsettled: bool,
        objects_every_s: float,
    ) -> None:
        """After a look at `t`, serve whichever stage wants the next one soonest."""
        # In the dark a head only seems still, until so long has passed that it counts as unworn.
        still = wear.still and not (quality.blind_reason and wear.worn)
        calm_s = STILL_EVERY_S if still else USUAL_EVERY_S
        every_s = URGENT_EVERY_S if place_unsettled else min(calm_s, objects_every_s)
        self.looked_s, self.every_s = t, max(every_s, URGENT_EVERY_S)
