"""Learn a place from a few seconds of frames, with numpy and OpenCV alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, islice

import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.places.augment import Augmenter
from hereabouts.models.places.embedding import Descriptors
from hereabouts.models.places.features import Extractor, Features
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.memory import Memory
from hereabouts.models.places.prior import Prior
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.view import shrunk

FRAMES_PER_S = 3.4
_FRAMES_PER_LESSON = 36  # a longer clip is several lessons
_VIEWS = 230  # of a lesson: its frames, and varied copies of them


class Learner:
    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        self._extract, self._augment = Extractor(backbone.view), Augmenter(backbone.view)

    def kept(self, frame: Image) -> tuple[Image, Image]:
        """Return all that `views` needs of a frame: it at the working size, and at twice that."""
        width, height = self._backbone.view.size
        return shrunk(frame, (width, height)), shrunk(frame, (2 * width, 2 * height))

    def views(self, frames: Sequence[tuple[Image, Image]], seed: int) -> Iterator[Features]:
        """For each lesson in `kept` frames, yield those and views that the wearer might have."""
        rng, lessons = np.random.default_rng(seed), max(round(len(frames) / _FRAMES_PER_LESSON), 1)
        for indices in np.array_split(range(len(frames)), lessons):
            own = [frames[index] for index in indices]
            varied = (self._augment(small, large, rng) for small, large in cycle(own))
            yield self.features(islice(chain((small for small, _ in own), varied), _VIEWS))

    def features(self, smalls: Iterable[Image]) -> Features:
        return Features.stacked(self._extract(self._backbone(small)) for small in smalls)


def learned(prior: Prior, lessons: Iterable[Features], layout: Layout) -> Memory:
    """Return the memory of some `views`, which `Memory.joined` adds to a place's earlier one."""
    return Memory.joined(prior, [_lesson(prior, views, layout) for views in lessons])


def _lesson(prior: Prior, views: Features, layout: Layout) -> Memory:
    """A few views at a time, which halves the memory that a device needs."""
    seen = (prior.embedding(views[at : at + 16], layout.weights) for at in range(0, len(views), 16))
    cells, summaries = map(np.concatenate, zip(*((e.cells, e.summary) for e in seen), strict=True))
    return Memory.of_lesson(prior, Descriptors(cells, summaries), layout.elevations_rad)
