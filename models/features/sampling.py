"""Read an image between its pixels."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats

_ROW = 4096  # cv2.remap takes tables of fewer than 32767 rows and columns


def sample(image: Floats, pixels: Floats) -> Floats:
    """Interpolate an image of up to four channels at (..., 2) pixels, repeating its edge."""
    count = pixels.size // 2
    table = np.zeros((count // _ROW + 1, _ROW, 2), np.float32)
    table.reshape(-1, 2)[:count] = pixels.reshape(-1, 2)
    values = cv2.remap(image, table, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    channels = image.shape[2:]
    return values.reshape(-1, *channels)[:count].reshape(pixels.shape[:-1] + channels)


def peak_offset(before: Floats, peak: Floats, after: Floats) -> Floats:
    """Return how far from the middle sample the parabola through three samples peaks."""
    return (after - before) / (2 * (2 * peak - after - before) + 1e-6)
