"""What every source yields, and what all of them share."""

import os
from dataclasses import dataclass

import cv2

from hereabouts.device.sources.limits import MAX_SIDE_PX
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError


@dataclass(frozen=True)
class Frame:
    t: float  # capture time, in seconds from the start of the source
    image: Image  # upright, (height, width, 3) uint8 in B, G, R order

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]


def check_size(size: Size, what: object) -> None:
    if max(size) > MAX_SIDE_PX:
        raise HereaboutsError(
            f"{what}: is {size[0]}x{size[1]}, past the limit of {MAX_SIDE_PX} pixels a side. "
            "Scale it down."
        )


def silence_opencv() -> None:
    """Keep OpenCV's complaints about a photo or a camera out of the log: ours name the fix."""
    if "OPENCV_LOG_LEVEL" not in os.environ:
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # it moved between OpenCV 4 and 5
