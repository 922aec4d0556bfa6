"""Check a found box as a whole against the average look of its object.

The head's cells learn only to tell an object from the rest of the home, so they also fire on
strange things that share a colour or an edge with it. Those are unlike it in most other ways.
"""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints, unit_length

GRID_CELLS = 9
_STRIDE_PX = 16
_THIRDS = (np.arange(3, dtype=np.float32) + 0.5) / 3


def pooled(values: Floats, boxes: Floats) -> Floats:
    """Average the stride-16 map over a 3x3 grid in each of (N, 4) boxes: (N, 9, channels)."""
    boxes = boxes.astype(np.float32)[..., None] / _STRIDE_PX
    extents = boxes[:, 2:] - boxes[:, :2]
    middles, spreads = boxes[:, :2] + extents * _THIRDS, np.maximum(extents / 9, 0.5)
    height, width, channels = values.shape
    # Gaussian weights of the map's columns and rows, for each third of each box's two sides.
    positions = np.arange(max(height, width), dtype=np.float32)
    offsets = (positions - middles[..., None]) / spreads[..., None]
    near = np.exp(-0.5 * np.minimum(offsets**2, 40))  # denormals are slow
    weights = near[:, 1, :, None, :height, None] * near[:, 0, None, :, None, :width]
    weights = weights.reshape(-1, height * width)
    means = weights @ values.reshape(-1, channels) / weights.sum(axis=1, keepdims=True)
    return means.reshape(len(boxes), GRID_CELLS, channels)


@dataclass(frozen=True)
class Likeness:
    mean: Floats  # (channels,)
    whitening: Floats  # (channels, channels)
    templates: Floats  # (objects, 9 * channels)

    def __call__(self, grids: Floats, kinds: Ints) -> Floats:
        """Return about 1 for `pooled` grids as like their objects as usual, and 0 for unrelated."""
        return (self.directions(grids) * self.templates[kinds]).sum(axis=1)

    def directions(self, grids: Floats) -> Floats:
        white = (grids.reshape(-1, len(self.mean)) - self.mean) @ self.whitening
        return unit_length(white.reshape(-1, GRID_CELLS * len(self.mean)))
