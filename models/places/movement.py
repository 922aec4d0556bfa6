"""Whether the wearer is going somewhere. Turning the head, or raising a phone, is not that."""

import math
from collections import deque

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.embedding import Descriptors
from hereabouts.models.vision.motion import Motion

CUES = ("parallax", "outflow", "change", "parallax in a new scene", "lost", "break", "constant")
_SMOOTHING_S = 3.0  # a lean or a lost frame is over sooner than a walk
_RECENT_LOOKS, _RECENT_SCENES = 6, 75  # about 3 s and 30 s
_STRANGE_ABOVE = 0.5  # one less the cells' mean cosine to their best recent matches
_NOISE_RAD, _LOST_RAD = 0.002, 0.1
_PARALLAX_OVER_S = 0.4
_LOOKING_ROUND_RAD_S = math.radians(5)


class MovementCues:
    """Measures the cues that a logistic model, fitted across recordings, weighs."""

    def __init__(self) -> None:
        self._cells: deque[Floats] = deque(maxlen=_RECENT_LOOKS)
        self._scenes: deque[Floats] = deque(maxlen=_RECENT_SCENES)
        self._smooth, self._last_s = np.zeros(5), -math.inf
        self._before_break: Floats | None = None  # the recent cells, when all was lost from view

    def update(self, t: float, seen: Descriptors, motion: Motion) -> Floats:
        """Take a frame's descriptors, and the head's motion since the last frame."""
        elapsed_s, self._last_s = t - self._last_s, t
        # A quick turn of the head changes the view, and also upsets the flow as walking does.
        change = _novelty(seen.cells, self._cells[-1]) if self._cells else 0.0
        # Someone seated looks back at what they have seen; a walker meets new things.
        new_scene = _novelty(seen.summary[None], np.array(self._scenes or [seen.summary]))
        calmest, usual, outflow = _flow(motion)
        now = np.array([calmest, outflow, change, usual * new_scene, motion.jumped])
        self._smooth = now + (self._smooth - now) * math.exp(-elapsed_s / _SMOOTHING_S)
        broken = self._broken(seen.cells, motion)
        self._cells.append(seen.cells)
        self._scenes.append(seen.summary)
        return np.array([*self._smooth, broken, 1])

    def _broken(self, cells: Floats, motion: Motion) -> bool:
        """Tell whether the wearer has moved between frames, unseen.

        Nothing could be followed, and the head then goes on turning among strange things. A hand
        soon passes, and over a phone or a plate the head rests.
        """
        if not motion.elapsed_s:  # nothing is measured in a frame that is much like the last
            return False
        if motion.after_from_before is None:
            recent = np.concatenate(self._cells or [cells])
            if self._before_break is None and _novelty(cells, recent) > _STRANGE_ABOVE:
                self._before_break = recent
            return False
        before, self._before_break = self._before_break, None
        turned_rad = math.acos(np.clip((motion.after_from_before.trace() - 1) / 2, -1, 1))
        looking_round = turned_rad > _LOOKING_ROUND_RAD_S * max(motion.elapsed_s, 0.1)
        return before is not None and looking_round and _novelty(cells, before) > _STRANGE_ABOVE


def _novelty(vectors: Floats, known: Floats) -> float:
    return 1 - float((vectors @ known.T).max(1).mean())


def _flow(motion: Motion) -> tuple[float, float, float]:
    """Return the log parallax of the calmest quarter of the view, its median, and the outflow.

    Hands and screens fill only part of the view. Going forward, everything flows outward, whereas
    swaying and errors have no direction.
    """
    if not len(motion.residuals):
        lost = math.log1p(_LOST_RAD * motion.jumped / _NOISE_RAD)
        return lost, lost, 0.0
    misses_rad, count = np.linalg.norm(motion.residuals, axis=1), len(motion.residuals)
    pace = _PARALLAX_OVER_S / min(max(motion.elapsed_s, 0.1), _PARALLAX_OVER_S)
    calmest, usual = np.log1p(pace * np.sort(misses_rad)[[count // 4, count // 2]] / _NOISE_RAD)
    outflow = -float(np.sign(motion.residuals[:, 2]) @ (misses_rad > _NOISE_RAD)) / count
    return calmest, usual, outflow
