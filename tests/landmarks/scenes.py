"""A flat wall of random shapes, seen through a fisheye lens."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens

LENS = Lens.from_fov((400, 300), 120)
WALL = Lens.from_fov((900, 600), 120, "pinhole")


def shapes(seed, size=(900, 600), count=900):
    rng = np.random.default_rng(seed)
    image = np.full((*size[::-1], 3), 128, np.uint8)
    for _ in range(count):
        corners = rng.uniform(0, size) + rng.normal(0, rng.uniform(4, 16), (3, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], rng.uniform(0, 255, 3), cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 1)


def with_figure(wall, seed, left, top=210, size=(90, 180)):
    """Return the wall with a patterned figure on it, and the figure's box."""
    wall = wall.copy()
    wall[top : top + size[1], left : left + size[0]] = shapes(seed, size, 60)
    return wall, np.array([left, top, left + size[0], top + size[1]], float)


class Stance:
    """A camera turned, and moved sideways and towards the wall in distances to it."""

    def __init__(self, yaw_deg=0.0, roll_deg=0.0, sideways=0.0, forward=0.0):
        turn = Rotation.from_euler("YZ", [yaw_deg, roll_deg], degrees=True).as_matrix()
        self._matrix = np.array([[1 - forward, 0, sideways], [0, 1 - forward, 0], [0, 0, 1]]) @ turn
        self.see = Warp(WALL, LENS, self._matrix)

    def pixels(self, on_wall):
        return LENS.pixels(WALL.rays(on_wall) @ np.linalg.inv(self._matrix).T)

    def box(self, on_wall):
        corners = self.pixels(on_wall[[[0, 1], [0, 3], [2, 1], [2, 3]]])
        return np.r_[corners.min(axis=0), corners.max(axis=0)]
