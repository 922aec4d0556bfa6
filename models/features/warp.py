"""Show an image as another lens, or a turned camera, would have seen it."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.lens import Lens


class Warp:
    """Re-renders frames of the `source` lens through the `target` lens. Tables are made once.

    `source_from_target` is the 3x3 rotation that takes the target camera's rays to the source's.
    """

    def __init__(
        self, source: Lens, target: Lens, source_from_target: Floats | None = None
    ) -> None:
        grid = target.grid()
        rays = target.rays(grid)
        pixels = source.pixels(rays if source_from_target is None else rays @ source_from_target.T)
        self.mask = target.sees(grid) & source.sees(pixels)  # true where the result has content
        inside = np.clip(pixels, 0, np.subtract(source.image_size, 1))
        self._map = np.where(self.mask[..., None], inside, -9).astype(np.float32)

    def __call__(self, image: Image) -> Image:
        """Return the target's view, black where the source saw nothing."""
        return cv2.remap(image, self._map[..., 0], self._map[..., 1], cv2.INTER_LINEAR)
