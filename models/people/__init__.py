"""A steady count of the people in view. Nothing about who they are is computed or kept."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Image, Size
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.events import PeopleEvent
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import areas, centres, shared_areas
from hereabouts.models.objects.detector import of_role
from hereabouts.models.objects.runner import Search
from hereabouts.models.people.pictures import Pictures

PICTURES = "pictures.npz"
_WINDOW_S, _MIN_LOOKS = 3.0, 3
_MAX_CHECKED = 8  # people compared with the pictures in one look
_PART_SHARE = 0.85  # two boxes that share this much of the smaller are one person
_RIM = 0.04  # of the frame's height: a box that ends this near the rim comes in from it


@dataclass(frozen=True)
class People:
    count: int | None  # None until enough frames have been searched
    events: Sequence[PeopleEvent] = ()


def people_among(lens: Lens, size: Size, boxes: Floats, scores: Floats) -> Floats:
    """Return a detector's person boxes, surest first, less repeats and the wearer's limbs."""
    boxes = boxes[np.argsort(-scores)]
    lens = lens.resized(size)
    # The wearer's arms and lap come in from the rim of the view and stay in its lower half.
    below = np.c_[centres(boxes)[:, 0], boxes[:, 3] + _RIM * size[1]]
    own = ~lens.sees(below) & (boxes[:, 1] > lens.centre_px[1])
    boxes = boxes[~own & lens.sees(centres(boxes))]
    smaller = np.minimum(areas(boxes), areas(boxes)[:, None])
    repeats = np.tril(shared_areas(boxes[:, None], boxes) > _PART_SHARE * smaller, -1)
    return boxes[~repeats.any(axis=1)]


class PeopleCounter:
    def __init__(self, lens: Lens, pictures: Pictures | None = None) -> None:
        self._lens, self.pictures = lens, pictures
        self._looks: deque[tuple[float, int]] = deque()
        self._count: int | None = None

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "PeopleCounter":
        part = bundle.parts.get(PICTURES)
        pictures = Pictures.from_arrays(unpack_arrays(part)) if part else None
        return cls(bundle.manifest.lens, pictures)

    def update(self, searches: Sequence[Search]) -> People:
        """Take the searches that have just ended, of which only those for people matter."""
        events = []
        for search in searches:
            if "person" in search.detector.roles:
                found = of_role(search.found, search.detector, "person")
                count = self.count(search.frame, found.boxes, found.scores)
                events += self.see(search.captured_s, count)
        return People(self._count, events)

    def count(self, image: Image, boxes: Floats, scores: Floats) -> int:
        """Count the real people in one frame, given a detector's (N, 4) person boxes."""
        boxes = people_among(self._lens, image.shape[1::-1], boxes, scores)
        if self.pictures is None:
            return len(boxes)
        return len(boxes) - int(self.pictures.show(self._lens, image, boxes[:_MAX_CHECKED]).sum())

    def see(self, t: float, count: int) -> list[PeopleEvent]:
        """Take one frame's count. The answer moves once two thirds of recent frames lie past it."""
        self._looks.append((t, count))
        while len(self._looks) > _MIN_LOOKS and self._looks[0][0] <= t - _WINDOW_S:
            self._looks.popleft()
        if len(self._looks) < _MIN_LOOKS:
            return []
        counts = sorted(count for _, count in self._looks)
        third = len(counts) // 3
        before = counts[len(counts) // 2] if self._count is None else self._count
        steady = min(max(before, counts[third]), counts[-1 - third])
        changed, self._count = steady != self._count, steady
        return [PeopleEvent(round(t, 3), steady)] if changed else []

    def forget(self) -> None:
        """Start afresh, as after a pause; the next answer is announced even if it is the same."""
        self._looks.clear()
        self._count = None
