"""Sobel filters that adapt to the lens at every pixel (Furnari, appendix A.5)."""

from typing import Literal

import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints, Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.charts import Surface, chart_axes, to_chart
from hereabouts.models.lens import Lens

Method = Literal["dasf", "gsf"]

# One (x, y) step for each pair of opposite neighbours.
_STEPS = np.array([(1, 0), (0, 1), (1, 1), (-1, 1)])


def _weights(lens: Lens, pixels: Ints, method: Method, surface: Surface) -> Floats:
    """Return (2, 4, N): the share of each pair's difference in the x and y gradients."""
    axes = chart_axes(lens.rays(pixels), surface)
    ends = pixels + np.stack([_STEPS, -_STEPS])[:, :, None]
    ahead, behind = to_chart(axes, lens.rays(ends))
    nearness = 1 / np.linalg.norm((ahead - behind) * lens.focal_px[0], axis=-1)
    lengths = np.linalg.norm(_STEPS, axis=1)
    if method == "dasf":
        nearness *= (0.5 / lengths).sum() / nearness.sum(axis=0)
    weights = 4 * (_STEPS.T / lengths)[..., None] * nearness
    live = lens.sees(ends).all(axis=(0, 1)) & np.isfinite(weights).all(axis=(0, 1))
    return np.where(live, weights, 0).astype(np.float32)


def _check(grey: Image, size: Size) -> None:
    if grey.shape != size[::-1]:
        raise HereaboutsError(
            f"Expected a grey image of shape {size[::-1]}, as the lens has, but got {grey.shape}. "
            "Convert it to grey, or use lens.resized()."
        )


class PointGradients:
    """The gradient at fixed pixels only."""

    def __init__(
        self, lens: Lens, pixels: Ints, method: Method = "dasf", surface: Surface = "sphere"
    ) -> None:
        self._size = lens.image_size
        self._weights = _weights(lens, pixels, method, surface)
        strides = (1, self._size[0])
        self._ends = pixels @ strides + (np.stack([_STEPS, -_STEPS]) @ strides)[..., None]

    def __call__(self, grey: Image) -> Floats:
        """Return (2, N) float32, zero where a neighbour does not see the scene."""
        _check(grey, self._size)
        ahead, behind = grey.take(self._ends, mode="clip").astype(np.float32)
        return np.einsum("apn,pn->an", self._weights, ahead - behind)
