"""Cut patches around interest points, and split their gradients by orientation.

A *point* is a row (x, y, log sigma, angle): pixels, and radians from x towards y. A *region* is
a 2x3 matrix that takes (u, v, 1), with u and v in sigmas, to pixels.
"""

from functools import cache

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.features.charts import chart_axes, from_chart
from hereabouts.models.features.checks import check_grey
from hereabouts.models.features.sampling import sample
from hereabouts.models.lens import Lens

SIDE = 16
ORIENTATIONS = 8


def regions_of(points: Floats, lens: Lens | None = None) -> Floats:
    """Turn (N, 4) points into (N, 2, 3) regions; with a lens, ones that undo its distortion."""
    cos, sin = np.exp(points[:, 2]) * [np.cos(points[:, 3]), np.sin(points[:, 3])]
    shape = np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)
    if lens is not None:
        axes = chart_axes(lens.rays(points[:, :2]), "sphere")
        steps = lens.pixels(from_chart(axes, 1e-3 * np.eye(2))) - points[:, None, :2]
        shape = steps.swapaxes(1, 2) @ shape / _side(steps)[:, None, None]
    return np.concatenate([shape, points[:, :2, None]], axis=2).astype(np.float32)


def _side(m: Floats) -> Floats:
    """Return the factor by which the first two columns of (N, 2, 2+) scale lengths."""
    return np.sqrt(np.abs(m[:, 0, 0] * m[:, 1, 1] - m[:, 0, 1] * m[:, 1, 0]))


@cache
def _grid(side: int, reach: float) -> Floats:
    """Return the table that takes a flattened region to the x, y pairs of its samples."""
    ticks = ((np.arange(side) + 0.5) * 2 / side - 1) * reach
    grid = np.stack([np.tile(ticks, side), np.repeat(ticks, side), np.ones(side**2)])
    return np.einsum("ab,ks->aksb", np.eye(2), grid).reshape(6, -1).astype(np.float32)


class Pyramid:
    """A grey image at every half octave, each level blurred by about one of its own pixels.

    Patches come from the level half an octave finer than their samples, which keeps detail and
    still stops aliasing; or, if `soft`, from the level as fine as they are.
    """

    def __init__(self, grey: Image, soft: bool = False) -> None:
        check_grey(grey)
        self._finer = 0 if soft else 1
        level = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 0.9)
        self.levels = [level]
        while min(level.shape) >= 2 * SIDE:
            height, width = np.round(np.divide(grey.shape, 2 ** (len(self.levels) / 2)))
            level = cv2.resize(cv2.GaussianBlur(level, (5, 5), 0.9), (int(width), int(height)))
            self.levels.append(level)
        # Pixels of the image in one pixel of each level, along x and y.
        self.steps = np.divide(grey.shape, [level.shape for level in self.levels])[:, ::-1]

    def patches(self, regions: Floats, reach: float, side: int = SIDE) -> Floats:
        """Return (N, side, side) float32 patches that extend `reach` sigmas from the centre."""
        spacing = np.maximum(_side(regions) * 2 * reach / side, 1e-6)
        chosen = np.round(2 * np.log2(spacing)).astype(int) - self._finer
        chosen = chosen.clip(0, len(self.levels) - 1)
        local = regions / self.steps[chosen, :, None]
        local[:, :, 2] += 0.5 / self.steps[chosen] - 0.5
        local = local.reshape(-1, 6).astype(np.float32)
        patches = np.empty((len(regions), side**2), np.float32)
        for level in np.flatnonzero(np.bincount(chosen)):
            rows = np.flatnonzero(chosen == level)
            pixels = local[rows] @ _grid(side, reach)
            patches[rows] = sample(self.levels[level], pixels.reshape(len(rows), -1, 2))
        return patches.reshape(-1, side, side)

    def gradients(self, regions: Floats, reach: float) -> Floats:
        """Return (8, N, 256): each patch's gradients, split between the two nearest of 8 ways."""
        patches = self.patches(regions, reach * (SIDE + 2) / SIDE, SIDE + 2)
        x = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(-1, SIDE**2)
        y = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(-1, SIDE**2)
        # A vector is a sum of one straight and one diagonal step, which needs no angles.
        right, down = np.maximum(x, 0), np.maximum(y, 0)
        left, up = right - x, down - y
        channels = np.empty((ORIENTATIONS, *x.shape), np.float32)
        ways = (right, down, left, up)
        for turn, way in enumerate(ways):
            np.minimum(way, ways[(turn + 1) % 4], out=channels[2 * turn + 1])
        for turn, way in enumerate(ways):
            np.subtract(way, channels[2 * turn + 1], out=channels[2 * turn])
            channels[2 * turn] -= channels[2 * turn - 1]
        channels[1::2] *= np.sqrt(2, dtype=np.float32)
        return channels
