"""Settle, by landmarks, which of two look-alike places this is, and tell the HMM."""

import math
from functools import lru_cache

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.descriptors import Descriptors
from hereabouts.models.landmarks.stored import Arrays

LANDMARKS = "landmarks.npz"  # the base descriptors, and arrays "N.name" of each place N

# The budget, in work so that a file always gives the same answers. A check costs about four
# analysed frames.
FRAMES_PER_CHECK, MOST_SAVED_CHECKS = 30, 5
_POINTS, _MOST_RIVALS = 100, 3  # in one check
_WAIT_S = 1.5  # before each check; the first spares it for when the wearer is past the door
_FRESH_S = 2.0  # for this long a verdict also beats `elsewhere`, so that the HMM can switch
_MIN_INLIERS, _MIN_RATIO = 8, 2.0  # chance gives up to six
# How far a place's evidence lies below the best state's, in log-odds.
_TORN, _RULED_OUT = 1.1, 2.5
# A frame that fits two places equally counts for `elsewhere`, and a verdict makes up for that.
_OVER_RIVALS, _OVER_ELSEWHERE = 1.0, 2.0


def arrays_of(place: int, arrays: Arrays) -> dict[str, Floats]:
    """Return one place's share of the part; it is empty for a place with no landmarks."""
    prefix = f"{place}."
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


class TieBreaker:
    def __init__(self, bundle: Bundle) -> None:
        arrays = unpack_arrays(bundle.part(LANDMARKS))
        describe = Descriptors.from_arrays(arrays)
        self._eye = Eye(bundle.manifest.lens, describe)
        own = [arrays_of(place, arrays) for place in range(len(bundle.manifest.places))]
        self._places = np.flatnonzero(["views" in each for each in own])
        # Unpacked, landmarks take ten times the room, so only the last few places' are kept so.
        self._landmarks = lru_cache(8)(lambda place: Landmarks.from_arrays(own[place], describe))
        for place in self._places:  # so that a damaged one shows now
            self._landmarks(place)
        self._savings = 1.0
        self._due_s, self._verified_s = math.inf, -math.inf
        self._verdict: int | None = None
        self.checks = 0

    def forget(self) -> None:
        self._verdict = None

    def weigh(self, t: float, image: Image, evidence: Floats, analysed: bool) -> Floats:
        """Return the head's evidence (places, then `elsewhere`) with that of the landmarks.

        A verdict holds until its place or every look-alike is ruled out, or a check overturns it.
        """
        self._savings = min(self._savings + analysed / FRAMES_PER_CHECK, MOST_SAVED_CHECKS)
        evidence = evidence - evidence.max()
        left = evidence[self._places].max(initial=-np.inf) < -_TORN
        if self._verdict is not None and (left or evidence[self._verdict] < -_RULED_OUT):
            self._verdict = None
        rivals = self._places[evidence[self._places] > -_RULED_OUT]
        if len(rivals) < 2 or left:
            self._due_s = math.inf
        else:
            self._due_s = min(self._due_s, t + _WAIT_S)
        # A verdict is checked again only with savings that would otherwise be lost.
        needed = 1 if self._verdict is None else MOST_SAVED_CHECKS
        if t >= self._due_s and self._savings >= needed:
            self._savings, self._due_s = self._savings - 1, t + _WAIT_S
            self._check(t, image, rivals[np.argsort(-evidence[rivals])[:_MOST_RIVALS]].tolist())
        if self._verdict is not None:
            level = 0.0 if t - self._verified_s < _FRESH_S else evidence[self._places].max()
            evidence[self._places] = np.minimum(evidence[self._places], level - _OVER_RIVALS)
            evidence[self._verdict] = level + _OVER_ELSEWHERE
        return evidence

    def _check(self, t: float, image: Image, rivals: list[int]) -> None:
        self.checks += 1
        seen = self._eye.look(image, _POINTS)
        found = (self._landmarks(place).find(seen) for place in rivals)
        inliers = [max((len(ours) for ours, _ in own), default=0) for own in found]
        second, first = sorted(inliers)[-2:]
        if first >= max(_MIN_INLIERS, _MIN_RATIO * second):
            self._verdict, self._verified_s = rivals[inliers.index(first)], t
