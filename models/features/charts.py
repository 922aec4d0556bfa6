"""Flat coordinates around a viewing ray, in which the lens's distortion is gone.

On the "plane", every ray shares the coordinates of the rectified image, which ends short of
90 degrees from the axis. On the "sphere", each ray has its own: those of a pinhole camera turned
the shortest way to look along it. One unit is one focal length, so about one radian.
"""

from typing import Literal

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.features.checks import check_choice

Surface = Literal["sphere", "plane"]

# Nearer than about 0.06 degrees to the horizon, rectified coordinates are of no use.
_MIN_DEPTH = 1e-3


def chart_axes(rays: Floats, surface: Surface) -> Floats:
    """Return (..., 3, 3): rows that are the right, down and forward axes of each unit ray."""
    check_choice(surface, Surface)
    if surface == "plane":
        return np.broadcast_to(np.eye(3), (*rays.shape, 3))
    x, y, z = np.moveaxis(rays, -1, 0)
    k = 1 / np.maximum(1 + z, 1e-12)
    rows = [1 - k * x * x, -k * x * y, -x, -k * x * y, 1 - k * y * y, -y, x, y, z]
    return np.stack(rows, axis=-1).reshape(*rays.shape, 3)


def to_chart(axes: Floats, rays: Floats) -> Floats:
    """Turn (..., 3) unit rays into (..., 2) chart coordinates; NaN for those behind the chart."""
    local = np.einsum("...ij,...j->...i", axes, rays)
    return local[..., :2] / np.where(local[..., 2:] > _MIN_DEPTH, local[..., 2:], np.nan)


def from_chart(axes: Floats, points: Floats) -> Floats:
    """Turn (N, S, 2) coordinates in N charts into (N, S, 3) rays."""
    return points @ axes[:, :2] + axes[:, 2:]
