"""Frames kept in memory as JPEG, so that thousands of them fit."""

import cv2
import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.vision.view import shrunk

_QUALITY = 90


def capped(image: Image, long_side_px: int) -> Image:
    scale = long_side_px / max(image.shape[:2])
    width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
    return shrunk(image, (width, height)) if scale < 1 else image


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Image:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert image is not None
    return image
