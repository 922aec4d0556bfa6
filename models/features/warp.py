"""Show an image as another lens, or a turned camera, would have seen it."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

_SUBPIXELS = 3


class Warp:
    """Re-renders frames of the `source` lens through the `target` lens. Tables are made once.

    `source_from_target` is the 3x3 rotation that takes the target camera's rays to the source's.
    """

    def __init__(
        self, source: Lens, target: Lens, source_from_target: Floats | None = None
    ) -> None:
        self._shape = source.image_size[::-1]
        grid = target.grid()
        rays = target.rays(grid)
        pixels = source.pixels(rays if source_from_target is None else rays @ source_from_target.T)
        self.mask = target.sees(grid) & source.sees(pixels)  # true where the result has content
        inside = np.clip(pixels, 0, np.subtract(source.image_size, 1))
        self._x, self._y = (
            np.where(self.mask, inside[..., i], -9).astype(np.float32) for i in (0, 1)
        )

    def __call__(self, image: Image) -> Image:
        """Return the target's view, black where the source saw nothing."""
        if image.shape[:2] != self._shape:
            raise HereaboutsError(
                f"Expected an image of shape {self._shape}, as the source lens has, but got "
                f"{image.shape}. Use lens.resized()."
            )
        return cv2.remap(image, self._x, self._y, cv2.INTER_LINEAR)


def simulate(photo: Image, source: Lens, target: Lens) -> Image:
    """Return a photograph as `target` would have taken it, each pixel averaging what it covers."""
    fine = target.resized((_SUBPIXELS * target.image_size[0], _SUBPIXELS * target.image_size[1]))
    scale = fine.focal_px[0] / source.focal_px[0]
    if scale < 1:
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        source = source.resized((photo.shape[1], photo.shape[0]))
    return cv2.resize(Warp(source, fine)(photo), target.image_size, interpolation=cv2.INTER_AREA)
