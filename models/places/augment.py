"""Views that the wearer might have had: another tilt, distance, light or blur."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.vision.view import WorkingView

_TILT_DEG = np.array([20, 10, 20])  # pitch, yaw, roll
_ROAM_DEG = np.array([25, 50, 0])  # more, for a close view, which has room to move in the frame
# Closer is likelier than farther: people enrol on foot, then sit down or lean in.
_LOG_ZOOM = (-0.4, 1.2)
_DETAIL_FROM_ZOOM = 1.35
_LOG_CAST = 0.2
_TABLE_STRIDE = 8


class Augmenter:
    def __init__(self, view: WorkingView) -> None:
        self._view = view
        coarse = (view.size[0] // _TABLE_STRIDE, view.size[1] // _TABLE_STRIDE)
        grid = cv2.resize(view.lens.grid(), coarse, interpolation=cv2.INTER_AREA)
        self._grid, self._rays = grid, view.lens.rays(grid)

    def __call__(self, small: Image, large: Image, rng: np.random.Generator) -> Image:
        """Return a varied copy of a frame, given at the working size and at a larger one."""
        zoom = np.exp(rng.uniform(*_LOG_ZOOM))
        table = cv2.resize(self._moved(zoom, rng).astype(np.float32), self._view.size)
        x, y = cv2.split(self._mirrored_at_rim(table))
        image = large if zoom > _DETAIL_FROM_ZOOM else small
        x = (x + 0.5) * (image.shape[1] / small.shape[1]) - 0.5
        y = (y + 0.5) * (image.shape[0] / small.shape[0]) - 0.5
        image = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        if rng.random() < 0.3:
            image = cv2.blur(image, (int(rng.integers(2, 6)), 1))  # heads mostly turn sideways
        cast = rng.uniform(-_LOG_CAST, _LOG_CAST)
        gains = np.exp(
            rng.uniform(-0.5, 0.3) + np.array([cast, rng.normal(0, _LOG_CAST / 6), -cast])
        )
        levels = (np.arange(256)[:, None] / 255) ** np.exp(rng.uniform(-0.2, 0.2))
        return cv2.LUT(image, (255 * gains * levels).clip(0, 255).astype(np.uint8)[None])

    def _moved(self, zoom: float, rng: np.random.Generator) -> Floats:
        """Return where each pixel comes from, after a turn of the head and a step forward."""
        degrees = rng.uniform(-1, 1, 3) * (_TILT_DEG + _ROAM_DEG * max(1 - 1 / zoom, 0))
        turn = cv2.Rodrigues(np.radians(degrees))[0]
        pixels = self._view.lens.pixels(self._rays * (1, 1, zoom) @ turn)
        return np.where(np.isnan(pixels), self._grid, pixels)

    def _mirrored_at_rim(self, table: Floats) -> Floats:
        """Fill what the camera never saw with a reflection; black would become a landmark."""
        if not (circle := self._view.lens.circle_px):
            return table
        centre, rim = np.array(circle[:2], np.float32), np.float32(0.97 * circle[2])
        offsets = table - centre
        radii = cv2.magnitude(*cv2.split(offsets))
        return centre + offsets * (2 * rim / np.maximum(radii, rim) - 1)[..., None]
