"""When to announce an object: once for each approach that the predictor believes in."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import centres, sizes

THRESHOLD = 0.25
IN_USE = 0.6
GROWTH = 1.3  # how much larger the object must look than it did within the last few seconds
GROWTH_S = 4
_AHEAD_RAD = np.radians(20)  # the furthest its centre may lie to one side, or above
_OUTWARD_RAD = np.radians(8)  # the furthest it may have drifted outward in a second
_SWEEP_RAD = np.radians(35)  # the furthest it may have moved in a second
_CARRIED_RAD = np.radians(12)
_LOW_RAD = np.radians(15)
_LIFTED_RAD = np.radians(4)
_ANGLES = Lens("equidistant", (1, 1), (1, 1), (0, 0))  # its pixels are radians
_LEFT_S = 10.0
_RETREAT = 0.6  # of its largest size since it was announced
_RETREAT_S = 1.0


def is_approach(histories: Floats) -> Bools:
    """Tell which (N, LAGS, 6) histories are of something straight ahead that is drawing near."""
    boxes = histories[:, : GROWTH_S + 1, :4]
    sides, middle = np.maximum(sizes(boxes), 1e-6), centres(boxes[:, :2])
    # A box also grows as it slides into the frame, so only sides that were whole are compared.
    whole = histories[:, 1 : GROWTH_S + 1, 4:] == 1
    gains = np.where(whole, np.log(sides[:, :1] / sides[:, 1:]), 0)
    # One side alone grows when a door swings or something in front moves away.
    both = ((gains >= 0) | ~whole).all(axis=2)
    grew = (both & (gains.sum(axis=2) >= np.log(GROWTH) * np.maximum(whole.sum(axis=2), 1))).any(1)
    aside, moved = np.abs(middle[..., 0]), middle[:, 0] - middle[:, 1]
    return (
        grew
        & (aside[:, 0] <= _AHEAD_RAD)
        & (middle[:, 0, 1] >= -_AHEAD_RAD)
        & (aside[:, 0] - aside[:, 1] <= _OUTWARD_RAD)
        & (np.hypot(moved[:, 0], moved[:, 1]) <= _SWEEP_RAD)
    )


def is_carried(history: Floats, turns: Floats) -> bool:
    """Tell whether an object lately moved as no fixed thing does, given each second's head turn.

    A held thing stays put in the frame while the head turns, or rises from below towards the
    face; a fixed thing below the eyes only sinks as the wearer nears it.
    """
    boxes = history[: len(turns) + 1, :4]
    middle, size = centres(boxes), sizes(boxes).sum(axis=1)
    rays = _ANGLES.rays(middle[1:])
    expected = _ANGLES.pixels((turns @ rays[..., None])[..., 0])
    due, moved = (np.linalg.norm(to - middle[1:], axis=1) for to in (expected, middle[:-1]))
    growth = size[:-1] / size[1:]
    rode = (due > _CARRIED_RAD) & (moved < due / 3) & (np.abs(growth - 1) < 0.1)
    rose = (
        (expected[:, 1] - middle[:-1, 1] > _LIFTED_RAD) & (middle[1:, 1] > _LOW_RAD) & (growth > 1)
    )
    return bool((rode | rose).any())


@dataclass
class Latch:
    """Closed by an announcement, until the wearer has left the object or backed away from it."""

    closed: bool = False
    _seen_s: float = 0.0
    _near_s: float = 0.0
    _largest_rad: float = 0.0

    def see(self, t: float, view: Floats) -> None:
        if not self.closed:
            return
        left, top, right, bottom, whole_width, whole_height = view.tolist()
        size = max(right - left, bottom - top)
        self._largest_rad = max(self._largest_rad, size)
        if size > _RETREAT * self._largest_rad or not (whole_width and whole_height):
            self._near_s = t
        self.closed = t - self._seen_s < _LEFT_S and t - self._near_s < _RETREAT_S
        self._seen_s = t

    def fires(
        self, t: float, view: Floats, score: float, in_use: float, threshold: float = THRESHOLD
    ) -> bool:
        """Decide on an object that is drawing near. One found in use has had its approach."""
        if self.closed or (score < threshold and in_use < IN_USE):
            return False
        self.closed, self._seen_s, self._largest_rad = True, t, 0.0
        self.see(t, view)
        return in_use < IN_USE
