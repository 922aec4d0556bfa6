"""Recognise the people in pictures on the walls, so that they are not counted."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hereabouts.models.arrays import Bools, Floats, Image
from hereabouts.models.features.histograms import square_samples
from hereabouts.models.features.sampling import sample
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.descriptors import Descriptors
from hereabouts.models.landmarks.stored import Arrays, stored
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import around, centres, midpoints, sizes

POINTS = 120
# A close-up is undistorted and framed by the person's box, so distance hardly changes it.
CLOSE_UP = Lens.from_fov((224, 224), 40, "pinhole")
_CONTEXT = 1.6  # its side, in the box's longer sides
_MAX_SIDE_RAD = 2.0
_OVERSAMPLING = 1.5  # pixels of the frame kept for each of the close-up
_MIN_ON_PERSON, _MIN_BESIDE, _MIN_IN_ALL = 3, 3, 8


def close_up(lens: Lens, image: Image, box: Floats) -> tuple[Image, Floats]:
    """Return a box and its surroundings as `CLOSE_UP` shows them, and the box in that image."""
    side = CLOSE_UP.image_size[0]
    lens = lens.resized(image.shape[1::-1])
    middle = centres(box)[None] - 0.5
    # A box's edges may lie outside the image circle, so its size is taken from the middle.
    near = lens.rays(middle + (midpoints(box) - middle) / 4)
    extent = 4 * np.linalg.norm(near[2:] - near[:2], axis=1)
    side_rad = min(_CONTEXT * extent.max(), _MAX_SIDE_RAD)
    pixels = square_samples(lens, middle, side_rad, side, "sphere").reshape(side, side, 2)
    shrink = min(1.0, _OVERSAMPLING * side / (_CONTEXT * sizes(box).max()))
    enlarged = _sample_shrunk(image, np.nan_to_num(pixels), shrink)
    return enlarged, around(np.full(2, side / 2), extent * side / side_rad)


def _sample_shrunk(image: Image, pixels: Floats, shrink: float) -> Image:
    """Read (H, W, 2) pixels from a smaller copy of the part of the image that they span."""
    x, y = (pixels[..., axis].clip(0, image.shape[1 - axis] - 1) for axis in (0, 1))
    left, top = int(x.min()), int(y.min())
    part = image[top : int(y.max()) + 2, left : int(x.max()) + 2]
    height, width = (math.ceil(shrink * length) for length in part.shape[:2])
    x = (x - left + 0.5) * width / part.shape[1] - 0.5
    y = (y - top + 0.5) * height / part.shape[0] - 0.5
    return sample(
        cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA), np.dstack([x, y])
    )


def within(points: Floats, box: Floats) -> Bools:
    x, y = points[:, :2].T
    return (box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3])


def fixed_in_place(on_person: Bools) -> bool:
    """Tell whether points that agree in two close-ups show both one figure and one setting.

    The figure alone may be someone who has moved; the setting alone, someone who hides a poster.
    """
    on, beside = int(on_person.sum()), int((~on_person).sum())
    return on >= _MIN_ON_PERSON and beside >= _MIN_BESIDE and on + beside >= _MIN_IN_ALL


@dataclass(frozen=True)
class Pictures:
    """Close-ups of pictured people, each a key frame of the landmarks."""

    describe: Descriptors
    landmarks: Landmarks
    on_person: Bools  # for each landmark

    @cached_property
    def _eye(self) -> Eye:
        return Eye(CLOSE_UP, self.describe)

    def show(self, lens: Lens, image: Image, boxes: Floats) -> Bools:
        """Tell which of a frame's (N, 4) boxes around people hold a remembered picture."""
        pictured = np.zeros(len(boxes), bool)
        for index, box in enumerate(boxes):
            enlarged, inner = close_up(lens, image, box)
            seen = self._eye.look(enlarged, POINTS)
            for ours, theirs in self.landmarks.find(seen, tries=3):
                then, now = self.on_person[ours], within(seen.points[theirs], inner)
                pictured[index] |= fixed_in_place(now[now == then])
        return pictured

    def arrays(self) -> dict[str, Floats]:
        return {**self.describe.arrays(), **self.landmarks.arrays(), "on_person": self.on_person}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Pictures":
        describe = Descriptors.from_arrays(arrays)
        landmarks = Landmarks.from_arrays(arrays, describe)
        on_person = stored(arrays, "on_person", bool, (len(landmarks.key_frames),), 0, 1)
        return cls(describe, landmarks, on_person)
