"""Measure from the pixels whether something has grown in the view, since boxes wobble in size."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.objects.boxes import centres, sizes

_GROWTHS = 1.15 ** np.arange(-1, 8)
_PATCH_PX = 20
_SLACK_PX = 8
_MARGIN = 1.2  # a plain object shows its size only by its outline
_MIN_LIKENESS = 0.45


def growth_between(before: Image, before_box: Floats, after: Image, after_box: Floats) -> float:
    """Return how many times larger the later box's content has become; NaN if it is not found."""
    extent = sizes(after_box) * _MARGIN
    patch = _window(after, centres(after_box), extent, _PATCH_PX)
    side = _PATCH_PX + 2 * _SLACK_PX
    likenesses = []
    for growth in _GROWTHS:
        earlier = _window(before, centres(before_box), extent / growth * side / _PATCH_PX, side)
        likenesses.append(cv2.matchTemplate(earlier, patch, cv2.TM_CCOEFF_NORMED).max())
    return _GROWTHS[np.argmax(likenesses)] if max(likenesses) >= _MIN_LIKENESS else np.nan


def _window(image: Image, middle: Floats, extent: Floats, side: int) -> Image:
    fine = 2 * side
    to_image = np.column_stack([np.diag(extent / fine), middle - extent / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(image, to_image, (fine, fine), None, flags, cv2.BORDER_REPLICATE)
    return cv2.resize(window, (side, side))
