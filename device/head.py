"""Whether the camera is on a head, and whether that head is still."""

import math
from collections import deque

import cv2

from hereabouts.device.sources.frame import Frame
from hereabouts.models.arrays import Image
from hereabouts.models.lens import Lens
from hereabouts.models.motion import MotionMeter

STILL_AFTER_S = 3.0
_LOOK_EVERY_S = 0.8
_LONGEST_STEP_S = 2.0  # a gap in the frames says nothing about the head
_ANCHOR_LIFE_S = 10.0  # long enough for sway to add up, too short for shadows to creep
_SWAY_RAD = math.radians(0.3)  # a camera on a table reads a sixth of this
_TURN_RAD = math.radians(3)
# One knock on the table, or a lamp switched on, is not a head.
_SWAYS, _AMONG_LOOKS = 3, 20
_DARK_LEVEL = 12  # of 255
_SAME_VIEW, _ANOTHER_VIEW = 0.06, 0.12  # as `_change` measures
_SURELY_WORN_S = 5.0  # after a sway


class Head:
    """Compares glimpses with an earlier one, the anchor. A worn head sways; a busy one turns."""

    def __init__(self, lens: Lens, unworn_after_s: float) -> None:
        self._meter = MotionMeter(lens)
        self._unworn_after_s = unworn_after_s
        self._swayed: deque[bool] = deque(maxlen=_AMONG_LOOKS)
        self._anchor: Frame | None = None
        self._looked_s = -math.inf
        self._since_sway_s = self._since_turn_s = 0.0

    @property
    def worn(self) -> bool:
        return self._since_sway_s < self._unworn_after_s

    @property
    def still(self) -> bool:
        return self._since_turn_s >= STILL_AFTER_S

    def see(self, frame: Frame) -> None:
        step_s = min(frame.t - self._looked_s, _LONGEST_STEP_S)
        if step_s < _LOOK_EVERY_S:
            return
        self._looked_s = frame.t
        glimpse = Frame(frame.t, self._meter.glimpse(frame.image))
        anchor, self._anchor = self._anchor, glimpse
        if anchor is None:
            return
        self._since_sway_s += step_s
        self._since_turn_s += step_s
        change = _change(anchor.image, glimpse.image)
        if self.still and change < _SAME_VIEW and self._since_sway_s < _SURELY_WORN_S:
            self._anchor = anchor  # there is nothing to learn, and measuring is the costly part
            return
        if turn := self._meter.turn(anchor.image, glimpse.image):
            angle_rad = turn.angle_rad
        else:  # nothing can be followed: the view is either another altogether, or blank
            angle_rad = math.pi if change > _ANOTHER_VIEW else 0
        swayed = angle_rad > _SWAY_RAD
        self._swayed.append(swayed)
        if swayed and sum(self._swayed) >= _SWAYS:
            self._since_sway_s = 0
        if angle_rad > _TURN_RAD:
            self._since_turn_s = 0
        if not swayed and frame.t - anchor.t < _ANCHOR_LIFE_S:
            self._anchor = anchor


def _change(before: Image, after: Image) -> float:
    """Return the mean difference at equal brightness, as a share of it; 0 in the dark."""
    level_before, level_after = cv2.mean(before)[0], cv2.mean(after)[0]
    if min(level_before, level_after) < _DARK_LEVEL:
        return 0
    difference = cv2.absdiff(before, cv2.convertScaleAbs(after, alpha=level_before / level_after))
    return cv2.mean(difference)[0] / level_before
