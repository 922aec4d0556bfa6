"""Read an image between its pixels."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats

_ROW = 4096  # cv2.remap takes tables of fewer than 32767 rows and columns


def sample(image: Floats, pixels: Floats, border: int = cv2.BORDER_REPLICATE) -> Floats:
    """Interpolate an image of up to four channels at (..., 2) pixels."""
    count = pixels.size // 2
    table = np.zeros((count // _ROW + 1, _ROW, 2), np.float32)
    table.reshape(-1, 2)[:count] = pixels.reshape(-1, 2)
    values = cv2.remap(image, table, None, cv2.INTER_LINEAR, borderMode=border)  # type: ignore[call-overload]
    channels = image.shape[2:]
    return values.reshape(-1, *channels)[:count].reshape(pixels.shape[:-1] + channels)
