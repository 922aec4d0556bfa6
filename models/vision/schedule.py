"""When the next frame is wanted, from a camera or a file, and whether it needs the network."""

import math

from hereabouts.models.vision.quality import FrameQuality
from hereabouts.models.vision.wear import Wear

# The time between looks. Each is a little short of a round figure, since frames come unevenly.
USUAL_EVERY_S = 0.43  # on average; looks closer together tell the place hardly better
_MOST_MADE_UP_S = 0.2
TRACKING_EVERY_S = 0.29  # in a home with objects, whose tracks break across longer gaps
URGENT_EVERY_S = 0.19  # while an object is drawing near
STILL_EVERY_S, STILL_FPS = 0.95, 1.0
_ANALYSE_EVERY_S = 2.9  # even if the picture seems the same


class Schedule:
    def __init__(self, tracks_objects: bool = False) -> None:
        self._usual_s = TRACKING_EVERY_S if tracks_objects else USUAL_EVERY_S
        self.looked_s, self.every_s = -math.inf, self._usual_s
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
        place_s = STILL_EVERY_S if still and not place_unsettled else self._usual_s
        if place_s == USUAL_EVERY_S and 0 < t - self.due_s < _MOST_MADE_UP_S:
            place_s -= t - self.due_s  # what this look waited for its frame
        self.looked_s, self.every_s = t, max(min(place_s, objects_every_s), URGENT_EVERY_S)
