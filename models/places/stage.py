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
from hereabouts.models.places.features import Extractor, Features
from hereabouts.models.places.filter import KEEP_ABOVE, Filter
from hereabouts.models.places.hmm import Observation
from hereabouts.models.places.home import memories_of
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.learner import learned
from hereabouts.models.places.migration import migrated
from hereabouts.models.places.movement import MovementCues
from hereabouts.models.places.prior import PRIOR, Prior
from hereabouts.models.places.scorer import Scorer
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
        self.extract, self._layout = Extractor(backbone.view), Layout.of(backbone.view)
        width, height = backbone.view.size
        blank = backbone(np.zeros((height, width, 3), np.uint8))
        self._seen = self.extract(blank)  # the last fresh features
        self.bundle: Bundle
        self._votes: Votes
        self._load(migrated(bundle))
        self._told: str | None = None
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
            self._seen = self.extract(features)
            self._scores = self.scorer(self._seen, self.filter.answer)
        odds = self.scorer.odds(self._scores, self._votes.variation(t, self._scores.vote))
        if self._tie_breaker:
            odds = self._tie_breaker.weigh(t, features.frame, odds, features.fresh)
        cues = self._movement.update(t, self._scores.seen, motion)
        moving = float(sigmoid(cues @ self.scorer.prior.movement_weights))
        evidence = self.filter.update(t, odds, moving)
        if self._told in self.states:
            self.filter.settle(t, self.states.index(self._told))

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

    def remember(self, bundle: Bundle) -> PlaceEstimate:
        """Go on with the places of a bundle that has the same network, lens and prior.

        The belief is kept. That in a place which is no more passes to `elsewhere`.
        """
        before = [*map(self.bundle.manifest.id_of, self.states)]
        self._load(bundle)
        after = [*map(bundle.manifest.id_of, self.states)]
        moved_to = [after.index(place) if place in after else None for place in before]
        self.filter.restate(moved_to, len(self.states))
        self._votes = Votes()
        return self._restated()

    def tell(self, t: float, place: str | None) -> PlaceEstimate:
        """Answer with this state, whatever is seen, until told None. It is then held as usual."""
        self._told = place
        if place in self.states:
            self.filter.settle(t, self.states.index(place))
        return self._restated()

    def forget(self) -> PlaceEstimate:
        """Drop all that was seen, so that nothing of it bears on a later answer."""
        self.filter = Filter(len(self.states), self.scorer.prior.hmm_weights)
        self._movement, self._votes, self._answered_s = MovementCues(), Votes(), math.inf
        if self._tie_breaker:
            self._tie_breaker.forget()
        self._estimate, self._told = PlaceEstimate(forgotten=True), None
        return self._estimate

    def _restated(self) -> PlaceEstimate:
        """Return the last estimate as the filter now has it. Where there was none, none is made."""
        if self._estimate.place and self.filter.answer is not None:
            beliefs = dict(zip(self.states, self.filter.belief.tolist(), strict=True))
            place = self.states[self.filter.answer]
            self._estimate = replace(
                self._estimate, place=place, confidence=beliefs[place], beliefs=beliefs
            )
        return replace(self._estimate, evidence=None)

    def _load(self, bundle: Bundle) -> None:
        """A bundle that cannot answer fails now, and not in the loop."""
        places, prior = bundle.manifest.places, Prior.unpack(bundle.part(PRIOR))
        # In a home that knows nothing yet, whatever is seen will do as a memory of `elsewhere`.
        memories = [*memories_of(bundle).values()] or [
            learned(prior, [Features.stacked([self._seen])], self._layout)
        ]
        scorer = Scorer(prior, memories, len(places), self._layout)
        scores = scorer(self._seen)
        if not np.isfinite(scorer.odds(scores)).all():
            raise ValueError("the scores overflow")
        self._tie_breaker = TieBreaker(bundle) if LANDMARKS in bundle.parts else None
        self.states, self.scorer, self._scores = (*places, ELSEWHERE), scorer, scores
        self.bundle = bundle
