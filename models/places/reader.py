"""From frames to evidence about the place, running the network only where it can tell more."""

import copy
import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle, loading, unpack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, TieBreaker
from hereabouts.models.network import Network
from hereabouts.models.places.embedding import Embedding
from hereabouts.models.places.features import Extractor
from hereabouts.models.places.head import Head, Scores
from hereabouts.models.places.rejection import Rejection
from hereabouts.models.places.sight import Sight
from hereabouts.models.places.view import View, shrunk

LOOK_EVERY_S = 0.29  # looks closer together than this add no accuracy
FROZEN = "the camera repeats one frame"
_FROZEN_AFTER_S = 5.0  # a real sensor's noise never repeats, but a stream may for a few seconds
_REFRESH_AFTER_S = 3.0  # even if the picture seems the same
_SHAPES: dict[str, tuple[int | str, ...]] = {
    "cell_weights": ("cells",),
    "cell_mean": ("columns",),
    "whiten_middle": ("middle", "middle"),
    "whiten_deep": ("deep", "deep"),
    "projection": ("columns", "descriptor"),
    "summary_mean": ("summary",),
    "summary_scale": ("summary",),
    "stranger_levels": ("classes",),
}


def place_parts(bundle: Bundle, network: Network) -> tuple[Head, Rejection]:
    """Return the head and rejection of a bundle or a home, on this form of its network."""
    arrays = unpack_arrays(bundle.part("places.npz"), _SHAPES)
    rejection = Rejection(len(bundle.manifest.places), arrays.pop("stranger_levels"))
    return Head(Embedding(**arrays), network), rejection


class _Analysed(NamedTuple):
    t: float
    thumbnail: Image
    scores: Scores


class Reader:
    @loading()
    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self.states = (*bundle.manifest.places, ELSEWHERE)
        self.view = View(bundle.manifest.lens)
        self.extractor = Extractor(self.view, Network.from_bundle(bundle, "backbone", threads))
        self.head, self.rejection = place_parts(
            bundle, Network.from_bundle(bundle, "places", threads)
        )
        self.tie_breaker = TieBreaker(bundle) if LANDMARKS in bundle.parts else None
        self._sight = Sight(self.view)
        self._try_out()
        self.analysed = 0
        self.blind_reason: str | None = None
        self.maps: dict[str, NDArray[Any]] | None = None  # if the last frame read was analysed
        self._last: _Analysed | None = None
        self._same: tuple[float, Image | None] = -math.inf, None  # since when, and which frame

    def read(self, t: float, image: Image) -> Floats | None:
        """Return log-likelihoods for each second of `states`, or None if the frame shows nothing.

        An unchanged frame takes the scores of the last.
        """
        self.maps = None
        small = shrunk(image, self.view.size)
        thumbnail = self._sight.thumbnail(small)
        self.blind_reason = self._sight.blindness(thumbnail) or self._frozen(t, small)
        if self.blind_reason:
            return None
        if (
            self._last is None
            or t - self._last.t >= _REFRESH_AFTER_S
            or self._sight.changed(self._last.thumbnail, thumbnail)
        ):
            features, self.maps = self.extractor(small)
            self._last = _Analysed(t, thumbnail, self.head(features))
            self.analysed += 1
        evidence = self.rejection.evidence(t, self._last.scores)
        if self.tie_breaker:
            evidence = self.tie_breaker.weigh(t, image, evidence, self.maps is not None)
        return evidence

    def _try_out(self) -> None:
        """Make a bundle that cannot answer fail now, and not in the loop."""
        width, height = self.view.size
        features, _ = self.extractor(np.zeros((height, width, 3), np.uint8))
        scores = self.head(features)
        evidence = copy.deepcopy(self.rejection).evidence(0, scores)
        classes = len(scores.logits)  # the places, and perhaps `elsewhere` or a decoy
        if classes != self.rejection.classes or len(self.states) - classes not in (0, 1):
            raise ValueError("the head does not give the manifest's places")
        if not (np.isfinite(evidence).all() and np.isfinite(scores.novelty)):
            raise ValueError("the head overflows")

    def _frozen(self, t: float, small: Image) -> str | None:
        since_s, last = self._same
        if last is None or cv2.norm(last, small, cv2.NORM_INF):
            self._same = since_s, last = t, small
        return FROZEN if t - since_s > _FROZEN_AFTER_S else None
