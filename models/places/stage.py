"""The place stage: a frame's features and the head's motion in, an estimate of the place out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hereabouts.models.arrays import sigmoid
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, TieBreaker
from hereabouts.models.places.evidence import Votes
from hereabouts.models.places.features import Extractor
from hereabouts.models.places.filter import KEEP_ABOVE, Filter
from hereabouts.models.places.hmm import Observation
from hereabouts.models.places.migration import migrated
from hereabouts.models.places.movement import MovementCues
from hereabouts.models.places.scorer import Scorer, Scores
from hereabouts.models.vision.backbone import Backbone, FrameFeatures
from hereabouts.models.vision.motion import Motion

HOLD_S = 2.5  # how long an answer outlasts the last frame that showed anything


@dataclass(frozen=True)
class PlaceEstimate:
    place: str | None = None  # an enrolled name, `ELSEWHERE`, or None when there is no telling
    confidence: float = 0.0
    beliefs: Mapping[str, float] = field(default_factory=dict)  # of each place, and `ELSEWHERE`
    unsettled: bool = False  # another answer may be near, so the next frame is wanted soon
    evidence: Observation | None = None  # what this frame gave the HMM, if it showed anything
    forgotten: bool = False  # nothing has been seen for too long to say
    moving: float = 0.0  # the chance that the wearer is going somewhere

    @property
    def likeliest(self) -> str | None:
        return max(self.beliefs, key=self.beliefs.__getitem__, default=None)


class PlaceStage:
    def __init__(self, bundle: Bundle, backbone: Backbone) -> None:
        self.states = (*bundle.manifest.places, ELSEWHERE)
        self.extract = Extractor(backbone.view)
        self.scorer = Scorer.from_bundle(migrated(bundle), backbone.view.weights)
        self._tie_breaker = TieBreaker(bundle) if LANDMARKS in bundle.parts else None
        self._scores = self._try_out(backbone)  # of the last fresh features
        self._saw_s: float | None = None  # the last evidence, or else the start
        self._answered_s: float  # when there last was an answer
        self._estimate = replace(self.forget(), forgotten=False)

    def update(self, t: float, features: FrameFeatures | None, motion: Motion) -> PlaceEstimate:
        """With no features, as in the dark, the answer is held briefly and then withdrawn.

        The belief is kept, so someone who sat through the darkness is found where they were.
        """
        if features is None:
            self._saw_s = t if self._saw_s is None else self._saw_s
            if t - self._saw_s > HOLD_S:
                return PlaceEstimate(forgotten=True)
            return replace(self._estimate, evidence=None)
        if features.fresh:
            self._scores = self.scorer(self.extract(features), self.filter.answer)
        odds = self.scorer.odds(self._scores, self._votes.variation(t, self._scores.vote))
        if self._tie_breaker:
            odds = self._tie_breaker.weigh(t, features.frame, odds, features.fresh)
        cues = self._movement.update(t, self._scores.seen.cells, motion)
        moving = float(sigmoid(cues @ self.scorer.prior.movement_weights))
        evidence = self.filter.update(t, odds, moving)

        beliefs = dict(zip(self.states, self.filter.belief.tolist(), strict=True))
        place = None if self.filter.answer is None else self.states[self.filter.answer]
        if place and t - self._answered_s > HOLD_S and beliefs[place] < KEEP_ABOVE:
            place = None  # they may have moved unseen, so the old answer waits to be borne out
        else:
            self._answered_s = t
        confidence, self._saw_s = beliefs[place] if place else 0.0, t
        self._estimate = PlaceEstimate(
            place, confidence, beliefs, self.filter.unsettled, evidence, moving=moving
        )
        return self._estimate

    def forget(self) -> PlaceEstimate:
        """Drop all that was seen, so that nothing of it bears on a later answer."""
        self.filter = Filter(len(self.states), self.scorer.prior.hmm_weights)
        self._movement, self._votes, self._answered_s = MovementCues(), Votes(), math.inf
        if self._tie_breaker:
            self._tie_breaker.forget()
        self._estimate = PlaceEstimate(forgotten=True)
        return self._estimate

    def _try_out(self, backbone: Backbone) -> Scores:
        """Make a bundle that cannot answer fail now, and not in the loop."""
        width, height = backbone.view.size
        scores = self.scorer(self.extract(backbone(np.zeros((height, width, 3), np.uint8))))
        if not np.isfinite(self.scorer.odds(scores)).all():
            raise ValueError("the scores overflow")
        return scores
