"""Find the points where two dark and two light squares meet."""

from dataclasses import dataclass

import cv2
import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.features.sampling import sample

_MAX_CANDIDATES = 4000
_RING_PX = 3.5
_RING_TURNS = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_MIN_CONTRAST = 4  # grey levels


@dataclass(frozen=True)
class Saddles:
    pixels: Floats  # (N, 2)
    edges_rad: Floats  # (N, 4) rising directions of the edges; light lies just past 0 and 2
    contrast: Floats  # (N,) grey levels


def heading(angle_rad: Floats) -> Floats:
    """Return (..., 2) unit vectors."""
    return np.stack([np.cos(angle_rad), np.sin(angle_rad)], axis=-1)


def find_saddles(grey: Floats) -> Saddles:
    """Return the saddles of a float32 image around which brightness is point-symmetric."""
    pixels = _candidates(cv2.GaussianBlur(grey, (0, 0), 1.3))
    ring = sample(grey, pixels[:, None] + _RING_PX * heading(_RING_TURNS))
    # At a saddle, opposite halves of a ring around it match: it is all even and no odd.
    first, second = np.split(ring, 2, axis=1)
    even, odd = (first + second) / 2, (first - second) / 2
    low, high = even.min(axis=1), even.max(axis=1)
    # A soft threshold gives the wedge more finely than a count of samples would.
    light = np.clip((even - low[:, None]) / (high - low + 1e-6)[:, None] * 3 - 1, 0, 1)
    wedge = np.pi * light.mean(axis=1)
    harmonic = light @ np.exp(2j * _RING_TURNS[:16]) * np.pi / 16
    good = (
        (high - low > _MIN_CONTRAST)
        & (np.sqrt((odd**2).mean(axis=1)) < 0.7 * even.std(axis=1))
        & (np.abs(harmonic) > 0.75 * np.sin(wedge))  # one light wedge in each half turn
    )
    edges = np.angle(harmonic)[:, None] / 2 + wedge[:, None] * [-0.5, 0.5]
    return Saddles(pixels[good], np.hstack([edges, edges + np.pi])[good], (high - low)[good])


def _candidates(smooth: Floats) -> Floats:
    """Return the stationary points near the strongest peaks of negative curvature."""
    xx, xy, yy = (cv2.Sobel(smooth, -1, *order, scale=0.25) for order in [(2, 0), (1, 1), (0, 2)])
    strength = xy * xy - xx * yy
    peaks = (strength >= cv2.dilate(strength, np.ones((5, 5), np.uint8))) & (strength > 0.05)
    rows, columns = np.add(np.nonzero(peaks[3:-3, 3:-3]), 3)
    at = rows, columns
    dx = (smooth[rows, columns + 1] - smooth[rows, columns - 1]) / 2
    dy = (smooth[rows + 1, columns] - smooth[rows - 1, columns]) / 2
    # One step of Newton's method, to where the gradient is zero.
    step = np.column_stack([yy[at] * dx - xy[at] * dy, xx[at] * dy - xy[at] * dx])
    step /= strength[at][:, None]
    # A thin line is point-symmetric too, but curves far more across itself than along.
    balanced = (xx[at] + yy[at]) ** 2 < 2 * strength[at]
    near = np.flatnonzero(balanced & (np.abs(step).max(axis=1, initial=0) < 2))
    best = near[np.argsort(-strength[at][near])[:_MAX_CANDIDATES]]
    return np.column_stack([columns, rows])[best] + step[best]
