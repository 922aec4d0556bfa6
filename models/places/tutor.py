"""All that teaching needs of a running recogniser: its network, its prior and its first places."""

from collections.abc import Mapping, Sequence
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
from hereabouts.models.places.layout import Layout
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
    frames: list[Kept]  # those that show something, until they are learned
    blind_reasons: list[str]  # one for each of the others
    fault: str | None  # what `enroll` would say of such a clip
    views: int  # how often the picture changed, plus one


class Tutor:
    """Changes nothing, so any thread may use it beside the recogniser's."""

    def __init__(self, bundle: Bundle, backbone: Backbone, prior: Prior) -> None:
        self.bundle, self.prior, self._backbone = bundle, prior, backbone
        self._view, self._layout = backbone.view, Layout.of(backbone.view)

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

    def learn(self, frames: list[Kept]) -> tuple[Memory, Features]:
        """Return a memory of the frames, and their features. The list is emptied on the way.

        The pictures are gone once they have been measured, which also spares a small board memory.
        """
        own = self._learner.features(frame[0] for frame in frames)
        views = list(self._learner.views(frames, 0))
        frames.clear()
        return learned(self.prior, views, self._layout), own

    def most_alike(self, own: Features, place: str, memories: Mapping[str, Memory]) -> str | None:
        """Return the other memory, if any, that is very like frames which `place` has learned."""
        names = sorted(memories, key=ELSEWHERE.__eq__)
        places = len(names) - (ELSEWHERE in names)
        scorer = Scorer(self.prior, [memories[name] for name in names], places, self._layout)
        other = most_alike(scorer, own, names.index(place), len(names))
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
        features = Learner(Backbone(view, self._backbone.network)).features([card])
        seen = self.prior.embedding(features[0], view.weights)
        return np.concatenate([*seen.cells[:: len(seen.cells) // 3][:3], seen.summary])

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self._backbone)
