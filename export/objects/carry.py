"""Carry marks forwards and backwards through a clip, for as long as the object can be followed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import cv2
import numpy as np

from hereabouts.export.objects.frame_cache import REACH_S, FrameCache
from hereabouts.export.objects.marks import Mark
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.events import Box
from hereabouts.models.objects.boxes import areas, around, centres, from_corner, sizes

_LONG_SIDE_PX = 400
_MAX_STEP_S = 0.5  # frames further apart than this, as photos are, have too little in common
_PATCH_PX = 24
_MIN_LIKENESS = 0.5
_MIN_POINTS = 6
_MIN_IN_FRAME = 0.6
# Points of the object, whose box runs from -0.5 to 0.5. A plain thing has texture only at its rim.
_GRID = np.mgrid[-0.5:0.5:7j, -0.5:0.5:7j].reshape(2, -1).T


@dataclass(frozen=True)
class Carried:
    name: str
    box: Floats  # left, top, right, bottom, in pixels of the source frame
    away_s: float  # from the mark; 0 for the mark itself


class Carrier:
    """Remembers each mark's path, so that adding a mark follows only it and its neighbours."""

    def __init__(self, cached: FrameCache) -> None:
        self._cache = cached
        self._image = lru_cache(256)(lambda index: cached.image(index, _LONG_SIDE_PX))
        self._path = cache(lambda box, frames: dict(self._follow(box, frames)))

    def carry(self, marks: Sequence[Mark]) -> dict[int, list[Carried]]:
        """Return the boxes in each frame. A mark's path ends at the next mark of its name."""
        cached = self._cache
        marked = defaultdict(set)
        for mark in marks:
            marked[mark.name].add(cached.index_at(mark.t))
        offers: dict[tuple[int, str], list[tuple[int, Carried]]] = defaultdict(list)
        for mark in (mark for mark in marks if mark.box):
            start = cached.index_at(mark.t)
            before = max((i for i in marked[mark.name] if i < start), default=-1)
            after = min((i for i in marked[mark.name] if i > start), default=len(cached.times))
            backwards = self._path(mark.box, range(start, before, -1))
            for index, box in (backwards | self._path(mark.box, range(start, after))).items():
                away_s = float(abs(cached.times[index] - cached.times[start]))
                offers[index, mark.name].append((start, Carried(mark.name, box, away_s)))
        found: dict[int, list[Carried]] = defaultdict(list)
        for (index, _), offered in sorted(offers.items()):
            # The nearest marked frame decides. Several marks in it are several things.
            nearest, _ = min(offered, key=lambda offer: offer[1].away_s)
            found[index] += [carried for start, carried in offered if start == nearest]
        return dict(found)

    def _follow(self, marked_box: Box, frames: range) -> Iterator[tuple[int, Floats]]:
        """Yield a box in the first of the frames, where it was marked, and on until it is lost."""
        times, start = self._cache.times, frames[0]
        source = np.tile(self._cache.sizes[start], 2)
        yield start, from_corner(marked_box).clip(0, source)
        scale = np.tile(self._image(start).shape[1::-1], 2) / source
        box = from_corner(marked_box) * scale
        pose = np.column_stack([np.diag(sizes(box)), centres(box) - 0.5])
        marked_patch = _patch(self._image(start), pose)
        for last, index in pairwise(frames):
            before, after = self._image(last), self._image(index)
            step_s, away_s = np.abs(times[index] - times[[last, start]])
            if step_s > _MAX_STEP_S or away_s > REACH_S or before.shape != after.shape:
                return
            moved = _moved(before, after, pose)
            if moved is None or _likeness(marked_patch, _patch(after, moved)) < _MIN_LIKENESS:
                return
            pose = moved
            box = around(pose[:, 2] + 0.5, np.hypot(pose[:, 0], pose[:, 1])) / scale
            inside = box.clip(0, source)
            if areas(inside) < _MIN_IN_FRAME * areas(box):
                return
            yield index, inside


def _moved(before: Image, after: Image, pose: Floats) -> Floats | None:
    """Return the (2, 3) map from the object's points to pixels, one frame on."""
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (before, after)]
    points = (_GRID @ pose[:, :2].T + pose[:, 2]).astype(np.float32)

    def flow(first: Image, second: Image, start: Floats) -> Sequence[Floats]:
        return cv2.calcOpticalFlowPyrLK(
            first, second, start, start.copy(), winSize=(13, 13), maxLevel=4
        )

    there, found, _ = flow(greys[0], greys[1], points)
    back, found_back, _ = flow(greys[1], greys[0], there)
    # A point is sound if it comes back to within a pixel of where it started.
    sound = (found & found_back)[:, 0].astype(bool) & (np.hypot(*(back - points).T) < 1)
    if sound.sum() < _MIN_POINTS:
        return None
    # Only many points can tell foreshortening from noise.
    fit = cv2.estimateAffine2D if sound.mean() > 0.6 else cv2.estimateAffinePartial2D
    change, agreeing = fit(points[sound], there[sound], ransacReprojThreshold=1.5)
    if change is None or agreeing.sum() < _MIN_POINTS:
        return None
    return change @ np.vstack([pose, (0, 0, 1)])


def _patch(image: Image, pose: Floats) -> Floats:
    """Return the object and a thin margin, in a fixed shape."""
    fine = 2 * _PATCH_PX
    to_object = np.array([[1.2 / fine, 0, -0.6], [0, 1.2 / fine, -0.6], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.pyrDown(cv2.warpAffine(image, pose @ to_object, (fine, fine), flags=flags))


def _likeness(a: Image, b: Image) -> float:
    return float(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0])
