"""Cheap looks at a frame: whether it shows anything, has changed, or is sharp."""

from collections.abc import Sequence

import cv2
import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.places.view import View

DARK = "the picture is dark"
COVERED = "the lens is covered, or the picture is blank"
_STRIDE = 8
_DARK_BELOW = 14  # grey level of the brightest patch
_BLANK_BELOW = 0.055  # local contrast
_CHANGED_ABOVE = 0.04  # mean difference, over the mean level
_BLURRED_BELOW = 0.5  # ordinary footage has 0.6 to 0.8
_DIM_BELOW = 18  # mean grey level


class Sight:
    def __init__(self, view: View) -> None:
        self._view = view
        self._size = view.size[0] // _STRIDE, view.size[1] // _STRIDE
        # Clear of the rim of a circular image, which is an edge even on a covered lens.
        inside = cv2.resize(view.mask * 255, self._size, interpolation=cv2.INTER_AREA) == 255
        self._mask = cv2.erode(inside.astype(np.uint8), np.ones((3, 3), np.uint8))

    def thumbnail(self, small: Image) -> Image:
        """Return a grey picture so small that sensor noise is averaged out of it."""
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        for times in (4, 2, 1):
            grey = cv2.resize(grey, (times * self._size[0], times * self._size[1]))
        return grey

    def blindness(self, thumbnail: Image) -> str | None:
        """Return why nothing can be told from a frame, if so."""
        if cv2.minMaxLoc(thumbnail, self._mask)[1] < _DARK_BELOW:
            return DARK
        return COVERED if self._contrast(thumbnail) < _BLANK_BELOW else None

    def fault(self, smalls: Sequence[Image]) -> str | None:
        """Return what would make these frames, of the working size, a poor clip to enrol."""
        thumbnails = [self.thumbnail(small) for small in smalls]
        blindness = [self.blindness(thumbnail) for thumbnail in thumbnails]
        level = np.median([cv2.mean(thumbnail, self._mask)[0] for thumbnail in thumbnails])
        if level < _DIM_BELOW or blindness.count(DARK) > len(smalls) / 3:
            return "is dark. Record it again with the lights on"
        if blindness.count(COVERED) > len(smalls) / 3:
            return "is often blank. Uncover the lens, and look at things rather than bare walls"
        some = smalls[:: len(smalls) // 12 + 1]
        if np.median([self._sharpness(small) for small in some]) < _BLURRED_BELOW:
            return "is blurred. Wipe the lens, check its focus and turn your head more slowly"
        return None

    def _contrast(self, thumbnail: Image) -> float:
        edges = np.abs(cv2.Laplacian(thumbnail, cv2.CV_32F))
        return cv2.mean(edges, self._mask)[0] / self._level(thumbnail)

    def changed(self, before: Image, after: Image) -> bool:
        difference = cv2.mean(cv2.absdiff(before, after), self._mask)[0]
        return difference > _CHANGED_ABOVE * self._level(before)

    def _sharpness(self, small: Image) -> float:
        """Return fine detail over coarse detail, in the direction that has least."""
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
        mask = cv2.resize(self._mask, self._view.size, interpolation=cv2.INTER_NEAREST)
        ratios = []
        for order in ((2, 0), (0, 2)):
            fine, coarse = (
                cv2.norm(cv2.Sobel(cv2.GaussianBlur(grey, (0, 0), sigma), -1, *order), mask=mask)
                for sigma in (0.7, 2.0)
            )
            ratios.append(1 - coarse / (fine + 1e-6))
        return min(ratios)

    def _level(self, thumbnail: Image) -> float:
        return cv2.mean(thumbnail, self._mask)[0] + 20  # or noise in the dark would count as detail
