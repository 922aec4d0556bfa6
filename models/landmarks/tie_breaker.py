"""Settle, by landmarks, which of two look-alike places this is, and tell the HMM."""

import math
from functools import lru_cache, partial

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.descriptors import Descriptors
from hereabouts.models.places.rejection import NATS_PER_S

LANDMARKS = "landmarks.npz"  # the base descriptors, and arrays "N.name" of each place N

# The budget, in work so that a file always gives the same answers. A check costs about two
# analysed frames.
FRAMES_PER_CHECK, MOST_SAVED_CHECKS = 20, 3
_POINTS = 150
_RETRY_S, _RECHECK_S = 0.9, 8.0  # without a verdict, and with one
_MIN_INLIERS, _MIN_RATIO = 8, 2.0  # chance gives up to six
# How far a place's evidence lies below the best state's.
_TORN, _RULED_OUT = 0.06 * NATS_PER_S, 0.09 * NATS_PER_S
# Landmarks show from the doorway too, so they count for little against `elsewhere`.
_OVER_RIVALS, _OVER_ELSEWHERE = 0.035 * NATS_PER_S, 0.012 * NATS_PER_S


class TieBreaker:
    def __init__(self, bundle: Bundle) -> None:
        try:
            arrays = unpack_arrays(bundle.part(LANDMARKS))
            self._eye = Eye(bundle.manifest.lens, Descriptors.from_arrays(arrays))
        except (LookupError, ValueError) as error:
            raise HereaboutsError(
                f"The bundle's landmarks cannot be read ({error}). Export it again."
            ) from error
        places = range(len(bundle.manifest.places))
        self._places = np.array([place for place in places if f"{place}.views" in arrays], int)
        self._landmarks = lru_cache(8)(partial(Landmarks.from_arrays, arrays))
        self._savings = float(MOST_SAVED_CHECKS)
        self._checked_s = -math.inf
        self._verdict: int | None = None
        self.checks = 0

    def forget(self) -> None:
        self._verdict = None

    def weigh(self, t: float, image: Image, evidence: Floats, analysed: bool) -> Floats:
        """Return the head's evidence (places, then `elsewhere`) with that of the landmarks.

        A verdict holds until the head rules its place out, or a later check overturns it.
        """
        self._savings = min(self._savings + analysed / FRAMES_PER_CHECK, MOST_SAVED_CHECKS)
        evidence = evidence - evidence.max()
        if self._verdict is not None and evidence[self._verdict] < -_RULED_OUT:
            self._verdict = None
        rivals = self._places[evidence[self._places] > -_TORN]
        wait_s = _RETRY_S if self._verdict is None else _RECHECK_S
        if len(rivals) > 1 and self._savings >= 1 and t - self._checked_s >= wait_s:
            self._savings, self._checked_s = self._savings - 1, t
            self._check(image, rivals[np.argsort(-evidence[rivals])[:3]].tolist())
        if self._verdict is not None:
            level = evidence[self._places].max() + _OVER_ELSEWHERE
            if evidence[self._verdict] > level - _RULED_OUT:
                evidence[self._places] = np.minimum(evidence[self._places], level - _OVER_RIVALS)
                evidence[self._verdict] = level
        return evidence

    def _check(self, image: Image, rivals: list[int]) -> None:
        self.checks += 1
        sight = self._eye.look(image, _POINTS)
        found = (self._landmarks(f"{place}.").find(sight) for place in rivals)
        inliers = [max((len(agreed.inliers) for _, agreed in own), default=0) for own in found]
        second, first = sorted(inliers)[-2:]
        if first >= max(_MIN_INLIERS, _MIN_RATIO * second):
            self._verdict = rivals[inliers.index(first)]
