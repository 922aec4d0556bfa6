"""The place stage: a frame's features and the head's motion in, an estimate of the place out."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, TieBreaker
from hereabouts.models.network import Network
from hereabouts.models.places.embedding import Embedding
from hereabouts.models.places.features import Extractor
from hereabouts.models.places.head import PlaceHead, Scores
from hereabouts.models.places.hmm import FORGET_AFTER_S, Filter
from hereabouts.models.places.rejection import Rejection
from hereabouts.models.vision.backbone import Backbone, FrameFeatures
from hereabouts.models.vision.motion import Motion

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


@dataclass(frozen=True)
class PlaceEstimate:
    place: str | None = None  # an enrolled name, `ELSEWHERE`, or None when there is no telling
    confidence: float = 0.0
    beliefs: Mapping[str, float] = field(default_factory=dict)  # of each place, and `ELSEWHERE`
    unsettled: bool = False  # the latest frames go against the answer, so more are wanted soon
    # This frame's log-likelihoods for each second, in the order of `beliefs`, if it showed any.
    evidence: Floats | None = None
    forgotten: bool = False  # all that was seen before has been dropped

    @property
    def likeliest(self) -> str | None:
        return max(self.beliefs, key=self.beliefs.__getitem__, default=None)


def place_parts(bundle: Bundle, network: Network) -> tuple[PlaceHead, Rejection]:
    """Return the head and rejection of a bundle or a home, on this form of its network."""
    arrays = unpack_arrays(bundle.part("places.npz"), _SHAPES)
    rejection = Rejection(len(bundle.manifest.places), arrays.pop("stranger_levels"))
    return PlaceHead(Embedding(**arrays), network), rejection


class PlaceStage:
    def __init__(self, bundle: Bundle, backbone: Backbone, threads: int = 1) -> None:
        self.states = (*bundle.manifest.places, ELSEWHERE)
        self.extract = Extractor(backbone.view)
        network = Network.from_bundle(bundle, "places", threads)
        self.head, self._rejection = place_parts(bundle, network)
        self._tie_breaker = TieBreaker(bundle) if LANDMARKS in bundle.parts else None
        self._scores = self._try_out(backbone)  # of the last fresh features
        self._filter, self._estimate = Filter(len(self.states)), PlaceEstimate()
        self._saw_s: float | None = None  # the last evidence, or else the start

    def update(self, t: float, features: FrameFeatures | None, motion: Motion) -> PlaceEstimate:
        """With no features, as in the dark, the answer is held briefly and then forgotten."""
        if features is None:
            self._saw_s = t if self._saw_s is None else self._saw_s
            if t - self._saw_s > FORGET_AFTER_S:
                return self.forget()
            return replace(self._estimate, evidence=None)
        if features.fresh:
            self._scores = self.head(self.extract(features))
        evidence = self._rejection.evidence(t, self._scores)
        if self._tie_breaker:
            evidence = self._tie_breaker.weigh(t, features.frame, evidence, features.fresh)
        self._filter.update(t, evidence)
        beliefs = dict(zip(self.states, self._filter.belief.tolist(), strict=True))
        place = None if self._filter.answer is None else self.states[self._filter.answer]
        confidence, self._saw_s = beliefs[place] if place else 0.0, t
        self._estimate = PlaceEstimate(place, confidence, beliefs, self._filter.unsettled, evidence)
        return self._estimate

    def forget(self) -> PlaceEstimate:
        self._filter.reset()
        if self._tie_breaker:
            self._tie_breaker.forget()
        self._estimate = PlaceEstimate(forgotten=True)
        return self._estimate

    def _try_out(self, backbone: Backbone) -> Scores:
        """Make a bundle that cannot answer fail now, and not in the loop."""
        width, height = backbone.view.size
        scores = self.head(self.extract(backbone(np.zeros((height, width, 3), np.uint8))))
        evidence = copy.deepcopy(self._rejection).evidence(0, scores)
        classes = len(scores.logits)  # the places, and perhaps `elsewhere` or a decoy
        if classes != self._rejection.classes or len(self.states) - classes not in (0, 1):
            raise ValueError("the head does not give the manifest's places")
        if not (np.isfinite(evidence).all() and np.isfinite(scores.novelty)):
            raise ValueError("the head overflows")
        return scores
