"""Cheap looks at a frame: whether it shows anything, has changed, or is sharp."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.places.view import View, eighth

DARK = "the picture is dark"
COVERED = "the lens is covered, or the picture is blank"
_DARK_BELOW = 14  # grey level of the brightest patch
_BLANK_BELOW = 0.055  # local contrast, over the mean level
_CHANGED_ABOVE = 0.04  # mean difference, over the mean level
_NOISE_LEVEL = 20  # added to the mean level, or noise in the dark would count as detail
_DIM_BELOW = 18  # mean grey level
_BLURRED_BELOW = 0.5  # ordinary footage has 0.6 to 0.8
_SHARPNESS_FRAMES = 12


class Sight:
    def __init__(self, view: View) -> None:
        size = view.size[0] // 8, view.size[1] // 8
        inside = cv2.resize(view.mask * 255, size, interpolation=cv2.INTER_AREA) == 255
        # Clear of the rim of a circular image, which is an edge even on a covered lens.
        self._mask = cv2.erode(inside.astype(np.uint8), np.ones((3, 3), np.uint8))

    def thumbnail(self, small: Image) -> Image:
        """Return a grey picture so small that sensor noise is averaged out of it."""
        return eighth(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))

    def blindness(self, thumbnail: Image) -> str | None:
        """Return why nothing can be told from a frame, if so."""
        if cv2.minMaxLoc(thumbnail, self._mask)[1] < _DARK_BELOW:
            return DARK
        contrast = self._mean(np.abs(cv2.Laplacian(thumbnail, cv2.CV_32F)))
        return COVERED if contrast < _BLANK_BELOW * (self._mean(thumbnail) + _NOISE_LEVEL) else None

    def changed(self, before: Image, after: Image) -> bool:
        difference = self._mean(cv2.absdiff(before, after))
        return difference > _CHANGED_ABOVE * (self._mean(before) + _NOISE_LEVEL)

    def fault(self, smalls: Sequence[Image]) -> str | None:
        """Return what would make these frames, of the working size, a poor clip to enrol."""
        thumbnails = [self.thumbnail(small) for small in smalls]
        blind = Counter(self.blindness(thumbnail) for thumbnail in thumbnails)
        level = np.median([self._mean(thumbnail) for thumbnail in thumbnails])
        if level < _DIM_BELOW or blind[DARK] > len(smalls) / 3:
            return "is dark. Record it again with the lights on"
        if blind[COVERED] > len(smalls) / 3:
            return "is often blank. Uncover the lens, and look at things rather than bare walls"
        some = smalls[:: len(smalls) // _SHARPNESS_FRAMES + 1]
        if np.median([self._sharpness(small) for small in some]) < _BLURRED_BELOW:
            return "is blurred. Wipe the lens, check its focus and turn your head more slowly"
        return None

    def _mean(self, thumbnail: Image) -> float:
        return cv2.mean(thumbnail, self._mask)[0]

    def _sharpness(self, small: Image) -> float:
        """Return the share of detail that a blur would remove, in the direction that has least."""
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
        mask = cv2.resize(self._mask, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
        shares = []
        for order in ((2, 0), (0, 2)):
            fine, coarse = (
                cv2.norm(cv2.Sobel(cv2.GaussianBlur(grey, (0, 0), sigma), -1, *order), mask=mask)
                for sigma in (0.7, 2.0)
            )
            shares.append(1 - coarse / (fine + 1e-6))
        return min(shares)
