"""Whether the wearer is going somewhere. Turning the head, or raising a phone, is not that."""

import math
from collections import deque

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.vision.motion import Motion

CUES = ("parallax", "outflow", "novelty", "break", "constant")
_SMOOTHING_S = 3.0  # a lean or a lost frame is over sooner than a walk
_RECENT_LOOKS = 6
_NOISE_RAD, _LOST_RAD = 0.002, 0.1
_PARALLAX_OVER_S = 0.4
_LOOKING_ROUND_RAD_S = math.radians(10)


class MovementCues:
    """Measures the cues that a logistic model, fitted across recordings, weighs."""

    def __init__(self) -> None:
        self._recent: deque[Floats] = deque(maxlen=_RECENT_LOOKS)
        self._smooth, self._broken, self._last_s = np.zeros(3), 0.0, -math.inf

    def update(self, t: float, cells: Floats, motion: Motion) -> Floats:
        """Take a frame's cell descriptors, and the head's motion since the last frame."""
        elapsed_s, self._last_s = t - self._last_s, t
        # Someone seated looks back at what they have just seen; a walker meets new things.
        known = (cells @ np.concatenate(self._recent or [cells]).T).max(1)
        novelty = 1 - float(known.mean())
        self._recent.append(cells)
        parallax_rad, outflow = _LOST_RAD * motion.jumped, 0.0
        if len(motion.residuals):
            # Hands and screens fill part of the view, so the calmest quarter of it is what counts.
            misses_rad = np.linalg.norm(motion.residuals, axis=1)
            pace = _PARALLAX_OVER_S / min(max(motion.elapsed_s, 0.1), _PARALLAX_OVER_S)
            parallax_rad = pace * np.sort(misses_rad)[len(misses_rad) // 4]
            # Going forward, everything flows outward. Swaying and errors have no direction.
            outflow = -float(np.sign(motion.residuals[:, 2]) @ (misses_rad > _NOISE_RAD))
            outflow /= len(misses_rad)
        now = np.array([math.log1p(parallax_rad / _NOISE_RAD), outflow, novelty])
        self._smooth = now + (self._smooth - now) * math.exp(-elapsed_s / _SMOOTHING_S)
        # Where nothing could be followed and nothing is known, the frames between were not seen.
        # That is a move only if new things keep coming: a phone or a plate then stays where it is.
        broken = self._broken * min(_turning_rad_s(motion) / _LOOKING_ROUND_RAD_S, 1)
        self._broken = (motion.after_from_before is None) * 3 * novelty**4
        return np.array([*self._smooth, broken, 1])


def _turning_rad_s(motion: Motion) -> float:
    if motion.after_from_before is None:
        return math.inf if motion.jumped else 0.0
    cosine = (float(motion.after_from_before.trace()) - 1) / 2
    return math.acos(max(min(cosine, 1), -1)) / max(motion.elapsed_s, 0.1)
