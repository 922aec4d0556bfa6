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

# The budget, in work so that a file always gives the same answers. A check costs about four
# analysed frames.
FRAMES_PER_CHECK, MOST_SAVED_CHECKS = 40, 5
_POINTS = 100
_WAIT_S = 1.5  # before each check; the first spares it for when the wearer is past the door
_FRESH_S = 2.0  # for this long a verdict also beats `elsewhere`, so that the HMM can switch
_MIN_INLIERS, _MIN_RATIO = 8, 2.0  # chance gives up to six
# How far a place's evidence lies below the best state's.
_TORN, _RULED_OUT = 0.08 * NATS_PER_S, 0.11 * NATS_PER_S
# The head takes a view that fits two places equally for a sign of `elsewhere`; a verdict
# makes up for that, but not for the fall in familiarity on leaving.
_OVER_RIVALS, _OVER_ELSEWHERE = 0.025 * NATS_PER_S, 0.03 * NATS_PER_S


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
        for place in self._places:  # so that a damaged one shows now
            self._landmarks(f"{place}.")
        self._savings = 1.0
        self._due_s, self._verified_s = math.inf, -math.inf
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
        rivals = self._places[evidence[self._places] > -_RULED_OUT]
        if len(rivals) < 2 or evidence[rivals].max() < -_TORN:
            self._due_s = math.inf
        else:
            self._due_s = min(self._due_s, t + _WAIT_S)
        # A verdict is checked again only with savings that would otherwise be lost.
        if t >= self._due_s and self._savings >= (
            1 if self._verdict is None else MOST_SAVED_CHECKS
        ):
            self._savings, self._due_s = self._savings - 1, t + _WAIT_S
            self._check(t, image, rivals[np.argsort(-evidence[rivals])[:3]].tolist())
        if self._verdict is not None:
            level = 0.0 if t - self._verified_s < _FRESH_S else evidence[self._places].max()
            evidence[self._places] = np.minimum(evidence[self._places], level - _OVER_RIVALS)
            evidence[self._verdict] = level + _OVER_ELSEWHERE
        return evidence

    def _check(self, t: float, image: Image, rivals: list[int]) -> None:
        self.checks += 1
        sight = self._eye.look(image, _POINTS)
        found = (self._landmarks(f"{place}.").find(sight) for place in rivals)
        inliers = [max((len(agreed.inliers) for _, agreed in own), default=0) for own in found]
        second, first = sorted(inliers)[-2:]
        if first >= max(_MIN_INLIERS, _MIN_RATIO * second):
            self._verdict, self._verified_s = rivals[inliers.index(first)], t
