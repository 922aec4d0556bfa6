"""When to announce an object: once for each approach that the predictor believes in."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import areas, centres, shared_areas, sizes

# An approach.
GROWTH = 1.3  # how much larger the object must look than it did within the last GROWTH_S
GROWTH_S = 4
_NEARING = 1.1  # the least growth in one second
_AHEAD_RAD = np.radians(20)  # the furthest its centre may lie to one side, or above
_OUTWARD_RAD = np.radians(8)  # the furthest it may have drifted outward in a second
_SWEEP_RAD = np.radians(35)  # the furthest it may have moved in a second
_RISE_RAD = np.radians(1)  # the furthest its lower edge may have risen in a second
# The predictor's choice.
THRESHOLD = 0.55  # of its `due` score
_IN_USE_BELOW = 0.15  # of its `due` score
_FAR_OFF_BELOW = 0.08  # of its `next` score
_RIVALLED_BELOW = 0.8  # of the best `next` score among the other objects
_WALKED_GROWTH = 1.6  # the least growth in a plain walk up to a thing
_WALKED_RAD = np.radians(10)  # and the furthest it may then lie to one side
# A thing in the hand.
_CARRIED_RAD = np.radians(12)  # a turn of the head, in a second, that must move a fixed thing
_LOW_RAD = np.radians(15)  # below the axis, where things are picked up
_LIFTED_RAD = np.radians(4)  # in a second
_ANGLES = Lens("equidistant", (1, 1), (1, 1), (0, 0))  # its pixels are radians
# The end of an approach.
_LEFT_S = 10.0  # out of view for this long, the object has been left
_RETREAT = 0.6  # so it has at this share of its largest size, for _RETREAT_S
_RETREAT_S = 1.0
_QUIET_S = 5.0  # the least time between events for one name


def is_approach(histories: Floats) -> Bools:
    """Tell which (N, LAGS, 6) histories are of something straight ahead that is drawing near."""
    growths, middle = _growths(histories), centres(histories[:, :2, :4])
    aside, moved = np.abs(middle[..., 0]), middle[:, 0] - middle[:, 1]
    return (
        (growths >= GROWTH).any(axis=1)
        & (growths[:, 0] >= _NEARING)
        & (histories[:, 1, 3] - histories[:, 0, 3] <= _RISE_RAD)
        & (aside[:, 0] <= _AHEAD_RAD)
        & (middle[:, 0, 1] >= -_AHEAD_RAD)
        & (aside[:, 0] - aside[:, 1] <= _OUTWARD_RAD)
        & (np.hypot(moved[:, 0], moved[:, 1]) <= _SWEEP_RAD)
    )


def _growths(histories: Floats) -> Floats:
    """Return how many times larger each box is than 1 to GROWTH_S seconds ago; NaN if unknown."""
    sides = np.maximum(sizes(histories[:, : GROWTH_S + 1, :4]), 1e-6)
    # A box also grows as it slides into the frame, so only sides that were whole are compared.
    whole = histories[:, 1 : GROWTH_S + 1, 4:] * histories[:, :1, 4:] == 1
    # One side alone grows when a door swings or a hand turns, so the lesser counts.
    return np.fmin.reduce(np.where(whole, sides[:, :1] / sides[:, 1:], np.nan), axis=2)


def is_chosen(
    histories: Floats, next_scores: Floats, due: Floats, threshold: float = THRESHOLD
) -> Bools:
    """Tell which of a scene's objects the predictor's two scores favour, should they draw near."""
    growths, boxes = _growths(histories), histories[:, 0, :4]
    # Hands do not keep a thing growing for long, so each further second of it halves the bar.
    steady_s = np.cumprod(growths[:, 1:] >= _NEARING * growths[:, :-1], axis=1).sum(axis=1)
    walked_up = (growths >= _WALKED_GROWTH).any(1) & (np.abs(centres(boxes)[:, 0]) <= _WALKED_RAD)
    likely = due >= threshold / 2 ** (steady_s * walked_up)
    # Walking to one thing also nears those behind it. A table is no rival to what is on it,
    # and nor is a thing in the hand.
    apart = shared_areas(boxes[:, None], boxes) < areas(boxes)[:, None] / 2
    rival = np.where(apart & (due >= _IN_USE_BELOW), next_scores, 0).max(axis=1)
    return likely & (next_scores >= np.maximum(_RIVALLED_BELOW * rival, _FAR_OFF_BELOW))


def is_carried(history: Floats, turns: Floats) -> bool:
    """Tell whether an object lately moved as no fixed thing does, given each second's head turn.

    A held thing stays put in the frame while the head turns, or rises from below towards the
    face; a fixed thing below the eyes only sinks as the wearer nears it.
    """
    boxes = history[: len(turns) + 1, :4]
    middle, size = centres(boxes), sizes(boxes).sum(axis=1)
    rays = _ANGLES.rays(middle[1:])
    expected = _ANGLES.pixels((turns @ rays[..., None])[..., 0])
    turned, moved = (np.linalg.norm(to - middle[1:], axis=1) for to in (expected, middle[:-1]))
    growth = size[:-1] / size[1:]
    rode = (turned > _CARRIED_RAD) & (moved < turned / 3) & (np.abs(growth - 1) < 0.1)
    rose = (
        (expected[:, 1] - middle[:-1, 1] > _LIFTED_RAD) & (middle[1:, 1] > _LOW_RAD) & (growth > 1)
    )
    return bool((rode | rose).any())


@dataclass
class Latch:
    """Keeps a name quiet after its event, until the wearer has left it or backed away from it."""

    closed_s: float
    seen_s: float
    _near_s: float = 0.0
    _largest_rad: float = 0.0

    def holds(self, t: float, angles: Floats) -> bool:
        """Take the (N, 6) angles of all objects of the name, at each moment that has any."""
        size = float(sizes(angles[:, :4]).max())
        self._largest_rad = max(self._largest_rad, size)
        if size > _RETREAT * self._largest_rad or not angles[:, 4:].all():
            self._near_s = t
        stayed = t - self.seen_s < _LEFT_S and t - self._near_s < _RETREAT_S
        self.seen_s = t
        return stayed or t - self.closed_s < _QUIET_S
