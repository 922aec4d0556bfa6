"""A flat wall seen through a fisheye lens."""

import numpy as np
from scipy.spatial.transform import Rotation

from hereabouts.models.arrays import Floats
from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens

LENS = Lens.from_fov((480, 360), 120)
WALL = Lens.from_fov((900, 600), 120, "pinhole")


class Stance:
    """A camera turned, and moved sideways and towards the wall in distances to it."""

    def __init__(
        self, yaw_deg: float = 0, roll_deg: float = 0, sideways: float = 0, forward: float = 0
    ) -> None:
        turn = Rotation.from_euler("YZ", [yaw_deg, roll_deg], degrees=True).as_matrix()
        self._matrix = np.array([[1 - forward, 0, sideways], [0, 1 - forward, 0], [0, 0, 1]]) @ turn
        self.see = Warp(WALL, LENS, self._matrix)

    def box(self, on_wall: Floats) -> Floats:
        """Return the box in the frame around a box on the wall."""
        rays = WALL.rays(on_wall[[[0, 1], [0, 3], [2, 1], [2, 3]]])
        corners = LENS.pixels(rays @ np.linalg.inv(self._matrix).T)
        return np.r_[corners.min(axis=0), corners.max(axis=0)]
