"""Whether the camera is on a head, and whether that head is still."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from hereabouts.models.vision.motion import Motion

STILL_AFTER_S = 3.0
_TURN_RAD = math.radians(3)
_PARALLAX_RAD = math.radians(1)  # of walking straight on
_SWAY_RAD = math.radians(0.3)  # a camera on a table reads a sixth of this
_SWAY_WITHIN_S = 10.0  # long enough for sway to add up, too short for shadows to creep
# One knock on the table, or a lamp switched on, is not a head.
_SWAYS, _AMONG_CHECKS, _CHECK_EVERY_S = 3, 20, 0.8
_LONGEST_STEP_S = 2.0  # a gap in the frames says nothing about the head


@dataclass(frozen=True)
class Wear:
    worn: bool
    still: bool


class WearDetector:
    """Adds up the head's turns since its last sway. A worn head sways; a busy one turns."""

    def __init__(self, unworn_after_s: float) -> None:
        self._unworn_after_s = unworn_after_s
        self._swayed: deque[bool] = deque(maxlen=_AMONG_CHECKS)
        self._since_sway_s = self._since_turn_s = 0.0
        self._t: float | None = None
        self._checked_s = self._summed_from_s = -math.inf
        self._turn, self._jumped = np.eye(3), False

    def update(self, t: float, motion: Motion) -> Wear:
        step_s = 0 if self._t is None else min(t - self._t, _LONGEST_STEP_S)
        self._t = t
        self._since_sway_s += step_s
        self._since_turn_s += step_s
        if motion.elapsed_s:
            self._add(t, motion)
        return Wear(self._since_sway_s < self._unworn_after_s, self._since_turn_s >= STILL_AFTER_S)

    def _add(self, t: float, motion: Motion) -> None:
        if motion.after_from_before is not None:
            self._turn = motion.after_from_before @ self._turn
        self._jumped |= motion.jumped
        cosine = -1 if self._jumped else (self._turn.trace() - 1) / 2
        if cosine < math.cos(_TURN_RAD) or motion.parallax_rad > _PARALLAX_RAD:
            self._since_turn_s = 0
        if t - self._checked_s < _CHECK_EVERY_S:
            return
        self._checked_s, swayed = t, cosine < math.cos(_SWAY_RAD)
        self._swayed.append(swayed)
        if swayed and sum(self._swayed) >= _SWAYS:
            self._since_sway_s = 0
        if swayed or t - self._summed_from_s >= _SWAY_WITHIN_S:
            self._summed_from_s, self._turn, self._jumped = t, np.eye(3), False
