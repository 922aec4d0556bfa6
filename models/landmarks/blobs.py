"""Find blobs on raw frames, many times faster than SIFT's detector."""

from dataclasses import dataclass

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.features.sampling import peak_offset
from hereabouts.models.landmarks.patches import Pyramid, regions_of
from hereabouts.models.lens import Lens

_PIXELS = 400 * 300
_LEVELS = range(1, 6)
_SIGMA_STEPS = 1.5  # a blob's sigma, in pixels of the level that finds it
_MARGIN = 5  # pixels of each level, from the edge of the frame or the image circle
_MIN_RESPONSE = 4.0
# Lifting the shadows keeps lamps and windows from taking every point.
_TONES = np.round(255 * (np.arange(256) / 255) ** 0.6).astype(np.uint8)
_AROUND = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Spots:
    """Points as the lens saw them."""

    rays: Floats  # (N, 3), unit
    log_sizes: Floats  # (N,), of sigma in radians

    def __getitem__(self, which: Ints) -> "Spots":
        return Spots(self.rays[which], self.log_sizes[which])


class BlobFinder:
    """Peaks of the Hessian's determinant. They are taken as upright, as a head nearly is."""

    def __init__(self, lens: Lens) -> None:
        width, height = lens.image_size
        scale = min(1.0, (_PIXELS / (width * height)) ** 0.5)
        self.lens = lens.resized((max(round(width * scale), 1), max(round(height * scale), 1)))
        live = self.lens.mask().astype(np.uint8)
        margin = np.ones((2 * _MARGIN + 1,) * 2, np.uint8)
        self._live = [
            cv2.erode(cv2.resize(live, level.shape[::-1]), margin, borderValue=(0,)) > 0
            for level in Pyramid(live).levels[: _LEVELS.stop]
        ]

    def shrink(self, image: Image) -> Image:
        """Return a frame of any size in grey, at the size of `self.lens`."""
        size = self.lens.image_size
        while image.shape[1] >= 2 * size[0] and len(image) > 1:
            image = cv2.resize(image, None, fx=0.5, fy=0.5)
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image
        return cv2.LUT(cv2.resize(grey, size), _TONES)

    def find(self, pyramid: Pyramid, count: int) -> Floats:
        """Return up to `count` (N, 4) points of a shrunken frame, strongest first."""
        peaks = [self._peaks(pyramid, index) for index in range(_LEVELS.start, len(self._live))]
        points = np.concatenate([np.empty((0, 4)), *peaks])
        points = points[np.argsort(-points[:, 3], kind="stable")[: 2 * count]]
        # A blob peaks on several levels; only its strongest is kept.
        x, y, log_sigma = points[:, :3].T.astype(np.float32)
        sigma = np.exp(log_sigma)
        same_blob = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < sigma * sigma[:, None]
        points = points[~np.tril(same_blob, -1).any(axis=1)][:count]
        points[:, 3] = 0  # the response gives way to the angle
        return points

    def _peaks(self, pyramid: Pyramid, index: int) -> Floats:
        """Return rows of x, y, log sigma and response from one level."""
        level, step = pyramid.levels[index], pyramid.steps[index]
        xx, yy, xy = (cv2.Sobel(level, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
        response = xx * yy - xy * xy
        floor = np.maximum(cv2.dilate(response, _AROUND), _MIN_RESPONSE)
        at = np.flatnonzero((response >= floor) & self._live[index])[:, None]
        width = level.shape[1]
        before, peak, after = (response.take(at + by) for by in ([-1, -width], 0, [1, width]))
        in_level = np.hstack([at % width, at // width]) + peak_offset(before, peak, after)
        log_sigma = np.full_like(peak, np.log(_SIGMA_STEPS * step[0]))
        return np.hstack([(in_level + 0.5) * step - 0.5, log_sigma, peak])

    def regions(self, points: Floats) -> Floats:
        return regions_of(points, self.lens)

    def spots(self, points: Floats) -> Spots:
        beside = np.array([(0, 0), (1, 0), (0, 1)])
        rays, across, down = self.lens.rays(points[:, :2] + beside[:, None])
        pixel_area = np.linalg.norm(np.cross(across - rays, down - rays), axis=1)
        return Spots(rays, points[:, 2] + np.log(pixel_area) / 2)
