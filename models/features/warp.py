"""Show an image as another lens, or a turned camera, would have seen it."""

from collections.abc import Iterator

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

_SUBPIXELS = 3
_BAND = 16384  # pixels at a time, which keeps the working arrays in the cache
_NOWHERE = -9  # a coordinate at which cv2.remap reads black


class Warp:
    """Re-renders frames of the `source` lens through the `target` lens. Tables are made once.

    `source_from_target` is the 3x3 rotation that takes the target camera's rays to the source's.
    """

    def __init__(
        self, source: Lens, target: Lens, source_from_target: Floats | None = None
    ) -> None:
        self._source = source
        self._x, self._y = np.hstack(list(_tables(source, target, source_from_target)))
        self.mask = self._x != _NOWHERE  # true where the result has content

    def __call__(self, image: Image) -> Image:
        """Return the target's view, black where the source saw nothing."""
        _check(image, self._source)
        return cv2.remap(image, self._x, self._y, cv2.INTER_LINEAR)


def simulate(photo: Image, source: Lens, target: Lens) -> Image:
    """Return a photograph as `target` would have taken it, each pixel averaging what it covers."""
    _check(photo, source)
    width, height = target.image_size
    fine = target.resized((_SUBPIXELS * width, _SUBPIXELS * height))
    scale = fine.focal_px[0] / source.focal_px[0]
    if scale < 1:
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        source = source.resized((photo.shape[1], photo.shape[0]))
    bands = (cv2.remap(photo, x, y, cv2.INTER_LINEAR) for x, y in _tables(source, fine))
    return np.vstack(
        [
            cv2.resize(band, (width, len(band) // _SUBPIXELS), interpolation=cv2.INTER_AREA)
            for band in bands
        ]
    )


def _tables(source: Lens, target: Lens, rotation: Floats | None = None) -> Iterator[Floats]:
    """Yield (2, rows, width) float32: the source's x and y, for bands of the target's rows."""
    width, height = target.image_size
    rows = _SUBPIXELS * (_BAND // (_SUBPIXELS * width) + 1)
    for top in range(0, height, rows):
        grid = target.grid(slice(top, top + rows))
        rays = target.rays(grid)
        pixels = source.pixels(rays if rotation is None else rays @ rotation.T)
        live = target.sees(grid) & source.sees(pixels)
        planes = [pixels[..., axis].clip(0, source.image_size[axis] - 1) for axis in (0, 1)]
        yield np.where(live, planes, _NOWHERE).astype(np.float32)


def _check(image: Image, source: Lens) -> None:
    width, height = source.image_size
    if np.shape(image)[:2] != (height, width):
        raise HereaboutsError(
            f"Expected an image of shape {height, width}, as the source lens has, but got "
            f"{np.shape(image)}. Use lens.resized()."
        )
