"""All that teaching needs of a running recogniser: its network, its prior and its first places."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.places.alike import most_alike
from hereabouts.models.places.features import Features
from hereabouts.models.places.learner import Learner, learned
from hereabouts.models.places.memory import Memory
from hereabouts.models.places.prior import Prior
from hereabouts.models.places.scorer import Scorer
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.quality import QualityChecker
from hereabouts.models.vision.view import WorkingView

Kept = tuple[Image, Image]  # a frame, as `Learner.kept` gives it

_TEST_CARD_FOV_DEG = 110


@dataclass(frozen=True)
class Sifted:
    frames: list[Kept]  # those that show something
    blind_reasons: list[str]  # one for each of the others
    fault: str | None  # what `enroll` would say of such a clip
    views: int  # how often the picture changed, plus one


class Tutor:
    """Changes nothing, so any thread may use it beside the recogniser's."""

    def __init__(self, bundle: Bundle, backbone: Backbone, prior: Prior) -> None:
        self.bundle, self.prior, self._backbone = bundle, prior, backbone
        self._view = backbone.view

    def kept(self, frame: Image) -> Kept:
        return self._learner.kept(frame)

    def sift(self, frames: Sequence[Kept]) -> Sifted:
        checker, smalls = QualityChecker(self._view), [frame[0] for frame in frames]
        qualities = [checker.check_alone(small) for small in smalls]
        views = qualities[:1]
        for quality in qualities:
            if quality.differs_from(views[-1]):
                views.append(quality)
        return Sifted(
            [frame for frame, q in zip(frames, qualities, strict=True) if not q.blind_reason],
            [quality.blind_reason for quality in qualities if quality.blind_reason],
            checker.fault(smalls),
            len(views),
        )

    def learn(self, frames: Sequence[Kept], seed: int = 0) -> Memory:
        return learned(self.prior, self._learner.views(frames, seed), self._view.weights)

    def most_alike(self, frames: Sequence[Kept], place: str, taught: Bundle) -> str | None:
        """Return the other place, if any, that is very like frames which `place` has learned."""
        names = (*taught.manifest.places, ELSEWHERE)
        scorer = Scorer.from_bundle(taught, self._view.weights)
        seen = self._learner.features(frame[0] for frame in frames)
        other = most_alike(scorer, seen, names.index(place), len(names))
        return None if other is None else names[other]

    @cached_property
    def test_card(self) -> Floats:
        """How one drawn picture is described. Memories can be shared where these agree.

        Files cannot tell that: one network has other bytes for each runtime and each processor.
        """
        view = WorkingView(Lens.from_fov(self._view.size, _TEST_CARD_FOV_DEG))
        # Arithmetic, since numpy's random streams may change between versions.
        tiles = (np.arange(6 * 8 * 3) ** 3 % 251).astype(np.uint8).reshape(6, 8, 3)
        card = cv2.resize(tiles, view.size, interpolation=cv2.INTER_NEAREST)
        features: Features = Learner(Backbone(view, self._backbone.network)).features([card])
        seen = self.prior.embedding(features[0], view.weights)
        return np.concatenate([*seen.cells[:: len(seen.cells) // 3][:3], seen.summary])

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self._backbone)
