"""Boxes as (..., 4) arrays of left, top, right and bottom, with (0, 0) the frame's corner."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Bools, Floats, Ints, Size
from hereabouts.models.events import Box
from hereabouts.models.lens import Lens

# box @ _MIDPOINTS gives x and y of the middle of the left, top, right and bottom edges.
_MIDPOINTS = np.array(
    [
        [1, 0, 0.5, 0, 0, 0, 0.5, 0],
        [0, 0.5, 0, 1, 0, 0.5, 0, 0],
        [0, 0, 0.5, 0, 1, 0, 0.5, 0],
        [0, 0.5, 0, 0, 0, 0.5, 0, 1],
    ]
)
_OWN_COORDINATE = [0, 3, 4, 7]  # among those eight: the left one's x, the top one's y, and so on


@dataclass(frozen=True)
class Detections:
    boxes: Floats  # (N, 4)
    scores: Floats  # (N,), 0 to 1
    kinds: Ints  # (N,), indices into the object names

    def __getitem__(self, which: Bools | Ints | slice) -> "Detections":
        return Detections(self.boxes[which], self.scores[which], self.kinds[which])


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def around(middles: Floats, extents: Floats) -> Floats:
    """Return the boxes with these (..., 2) centres and sizes."""
    return np.concatenate([middles - extents / 2, middles + extents / 2], axis=-1)


def from_corner(boxes: Floats | Box) -> Floats:
    """Convert from x, y, width and height, the form that users and events have."""
    array = np.asarray(boxes, float)
    return np.concatenate([array[..., :2], array[..., :2] + array[..., 2:]], axis=-1)


def to_corner(box: Floats, frame: Size | None = None) -> Box:
    """Convert to x, y, width and height, cut to the frame if one is given."""
    edges = box.tolist()
    if frame:
        edges = [min(max(edge, 0.0), limit) for edge, limit in zip(edges, frame * 2, strict=True)]
    left, top, right, bottom = edges
    return round(left, 1), round(top, 1), round(right - left, 1), round(bottom - top, 1)


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shared_areas(a: Floats, b: Floats) -> Floats:
    """Return the area common to boxes, which broadcast against each other."""
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    return sides[..., 0] * sides[..., 1]


def overlaps(a: Floats, b: Floats) -> Floats:
    """Return the intersection over union of boxes, which broadcast against each other."""
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-12)


def midpoints(boxes: Floats) -> Floats:
    """Return the (..., 4, 2) middles of the edges, in the pixel coordinates of a lens."""
    return (boxes @ _MIDPOINTS).reshape(*boxes.shape, 2) - 0.5


def through(points: Floats) -> Floats:
    """Return the boxes whose edges pass through (..., 4, 2) points, one for each edge."""
    return points.reshape(*points.shape[:-2], 8)[..., _OWN_COORDINATE]


def turned(boxes: Floats, lens: Lens, after_from_before: Floats) -> Floats:
    """Return where fixed things lie after the head turns; NaN where the lens does not reach."""
    points = lens.pixels(lens.rays(midpoints(boxes)) @ after_from_before.T) + 0.5
    # Lengths between midpoints, unlike their x and y spans, do not shrink when the head rolls.
    spans = points[..., 2:, :] - points[..., :2, :]
    return around(centres(through(points)), np.hypot(spans[..., 0], spans[..., 1]))
