"""Sobel filters that adapt to the lens at every pixel (Furnari, appendix A.5).

"gsf" divides the difference of each pair of opposite neighbours by their true distance, and "dasf"
also evens out the magnitude over the picture. "exact" corrects Sobel's answer by the lens's whole
local stretch, of which those two undo about half. With no distortion, all three equal Sobel.
"""

from typing import Literal

import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.features.charts import Surface, chart_axes, to_chart
from hereabouts.models.features.checks import check_choice, check_grey
from hereabouts.models.lens import Lens

Method = Literal["exact", "dasf", "gsf"]

# One (x, y) step for each pair of opposite neighbours.
_STEPS = np.array([(1, 0), (0, 1), (1, 1), (-1, 1)])
_SOBEL = np.array([(2, 0, 1, -1), (0, 2, 1, 1)], np.float32)
_SOBEL_SPANS = 2 * np.linalg.norm(_STEPS, axis=1, keepdims=True)
# Where the lens squeezes the scene, pixels average its detail away, so brightness differences grow
# more slowly than distance. Undoing all of the stretch would overshoot.
_STRETCH_POWER = 0.75
_BAND = 16384  # pixels at a time, which keeps the working arrays in the cache


def _weights(lens: Lens, pixels: Ints, method: Method, surface: Surface) -> Floats:
    """Return (4, N) weights for `_combine`; zero where a neighbour does not see the scene."""
    check_choice(method, Method)
    axes = chart_axes(lens.rays(pixels), surface)
    ends = pixels + np.stack([_STEPS, -_STEPS])[:, :, None]
    ahead, behind = to_chart(axes, lens.rays(ends[:, :2] if method == "exact" else ends))
    # From each neighbour to the one opposite, as x + iy in undistorted pixels.
    spans = (ahead - behind) @ np.array([1, 1j]) * lens.focal_px[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        if method == "exact":
            weights = _unstretching(*spans)
        else:
            weights = _SOBEL_SPANS / np.abs(spans)
            if method == "dasf":
                weights *= (1 / _SOBEL_SPANS).sum() / (1 / np.abs(spans)).sum(axis=0)
    live = lens.sees(ends).all(axis=(0, 1)) & np.isfinite(weights).all(axis=0)
    return np.where(live, weights, 0).astype(np.float32)


def _unstretching(right: Floats, down: Floats) -> Floats:
    """Return the 2x2 correction, by columns, from the complex spans of the x and y steps.

    The inverse Jacobian is a turn plus a shear, g -> turn * g + shear * conj(g). Scaling the turn
    to one evens out the magnitude, as DASF does.
    """
    turn, shear = right - 1j * down, -right - 1j * down
    share = np.abs(shear / turn)
    stretch = ((1 + share) / (1 - share)) ** _STRETCH_POWER
    turn, shear = turn / np.abs(turn), np.exp(1j * np.angle(shear)) * (stretch - 1) / (stretch + 1)
    x, y = turn + shear, 1j * (turn - shear)
    return np.stack([x.real, x.imag, y.real, y.imag])


def _combine(differences: Floats, weights: Floats, method: Method, out: Floats) -> None:
    """Turn (4, N) differences of opposite neighbours, which are used up, into (2, N) gradients."""
    if method == "exact":
        x, y = _SOBEL @ differences
        np.multiply(weights[:2], x, out=out)
        out += np.multiply(weights[2:], y, out=differences[:2])
    else:
        differences *= weights
        np.matmul(_SOBEL, differences, out=out)


class Gradients:
    """The gradient at every pixel. Tables are made once."""

    def __init__(self, lens: Lens, method: Method = "exact", surface: Surface = "sphere") -> None:
        self._size, self._method = lens.image_size, method
        width, height = lens.image_size
        self._offsets = (_STEPS @ (1, width)).tolist()
        self._bands = []  # runs of the flattened image, less its first and last rows
        end = (height - 1) * width - 1
        for start in range(width + 1, end, _BAND):
            index = np.arange(start, min(start + _BAND, end))
            pixels = np.column_stack([index % width, index // width])
            self._bands.append((start, _weights(lens, pixels, method, surface)))

    def __call__(self, grey: Image) -> Floats:
        """Return (2, height, width) float32: x and y, zero at the rim and outside it."""
        check_grey(grey, self._size)
        flat, margin = grey.ravel(), self._size[0] + 1
        out = np.empty((2, flat.size), np.float32)
        out[:, :margin] = out[:, -margin:] = 0
        scratch = np.empty((4, _BAND), np.float32)
        for start, weights in self._bands:
            count = weights.shape[1]
            band = flat[start - margin : start + count + margin].astype(np.float32)
            differences = scratch[:, :count]
            for offset, row in zip(self._offsets, differences, strict=True):
                np.subtract(band[margin + offset :][:count], band[margin - offset :][:count], row)
            _combine(differences, weights, self._method, out[:, start : start + count])
        return out.reshape(2, *grey.shape)


class PointGradients:
    """The gradient at the pixels nearest to (N, 2) fixed points."""

    def __init__(
        self, lens: Lens, pixels: Ints, method: Method = "exact", surface: Surface = "sphere"
    ) -> None:
        self._size, self._method = lens.image_size, method
        pixels = np.rint(pixels).astype(np.intp).reshape(-1, 2)
        self._weights = _weights(lens, pixels, method, surface)
        strides = (1, self._size[0])
        self._ends = pixels @ strides + (np.stack([_STEPS, -_STEPS]) @ strides)[..., None]

    def __call__(self, grey: Image) -> Floats:
        """Return (2, N) float32, as `Gradients` would give at those pixels."""
        check_grey(grey, self._size)
        ahead, behind = grey.take(self._ends, mode="clip").astype(np.float32)
        _combine(ahead - behind, self._weights, self._method, out=ahead[:2])
        return ahead[:2]
