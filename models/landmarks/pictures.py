"""Recognise the people in pictures on the walls, so that they are not counted."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from hereabouts.models.arrays import Bools, Floats, Image
from hereabouts.models.features.histograms import square_samples
from hereabouts.models.features.sampling import sample
from hereabouts.models.landmarks.atlas import Eye, Landmarks
from hereabouts.models.landmarks.descriptors import Descriptors
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import around, centres, midpoints, sizes

POINTS = 120
# A close-up is undistorted and framed by the person's box, so distance hardly changes it.
CLOSE_UP = Lens.from_fov((224, 224), 40, "pinhole")
_CONTEXT = 1.6  # its side, in the box's longer sides
_MAX_SIDE_RAD = 2.0
_MIN_ON_PERSON, _MIN_BESIDE, _MIN_IN_ALL = 3, 3, 8


def close_up(lens: Lens, image: Image, box: Floats) -> tuple[Image, Floats]:
    """Return the view of a box and its surroundings through `CLOSE_UP`, and the box in it."""
    side = CLOSE_UP.image_size[0]
    shrink = min(1.0, 1.5 * side / (_CONTEXT * sizes(box).max()))
    image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    lens, box = lens.resized(image.shape[1::-1]), box * shrink
    middle = centres(box)[None] - 0.5
    # A box's edges may lie outside the image circle, so its size is taken from the middle.
    near = lens.rays(middle + (midpoints(box) - middle) / 4)
    extent = 4 * np.linalg.norm(near[2:] - near[:2], axis=1)
    side_rad = min(_CONTEXT * extent.max(), _MAX_SIDE_RAD)
    pixels = square_samples(lens, middle, side_rad, side, "sphere").reshape(side, side, 2)
    view = sample(image, np.nan_to_num(pixels))
    return view, around(np.full(2, side / 2), extent * side / side_rad)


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
    """Close-ups of pictured people, each a view of the landmarks."""

    describe: Descriptors
    landmarks: Landmarks
    on_person: Bools  # for each landmark

    def show(self, lens: Lens, image: Image, boxes: Floats) -> Bools:
        """Tell which of a frame's (N, 4) boxes around people hold a remembered picture."""
        eye, pictured = Eye(CLOSE_UP, self.describe), np.zeros(len(boxes), bool)
        for index, box in enumerate(boxes):
            view, inner = close_up(lens, image, box)
            for _, agreed in self.landmarks.find(eye.look(view, POINTS), tries=3):
                now, then = (
                    within(CLOSE_UP.pixels(agreed.after), inner),
                    self.on_person[agreed.inliers],
                )
                pictured[index] |= fixed_in_place(now[now == then])
        return pictured

    def arrays(self) -> dict[str, Floats]:
        return {**self.describe.arrays(), **self.landmarks.arrays(""), "on_person": self.on_person}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats]) -> "Pictures":
        landmarks = Landmarks.from_arrays(arrays, "")
        return cls(Descriptors.from_arrays(arrays), landmarks, arrays["on_person"])
