"""What is measured in each cell of a frame: network activations, colours and gradients."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image, unit_length
from hereabouts.models.features.histograms import CellHistograms
from hereabouts.models.vision.backbone import DEEP, MIDDLE, WIDE, FrameFeatures
from hereabouts.models.vision.view import CELL_PX, WorkingView, eighth

# From log B, G, R to lightness, warmth and greenness.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [-1, 0, 1], [-0.5, 1, -0.5]], np.float32)
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)  # the offset calms noise in shadows
# Soft bins over the colours that rooms have, in opponent values over their spread.
_SPREADS = np.array([0.6, 0.14, 0.06], np.float32)
_PALETTE = np.array(
    [
        (lightness, warmth, greenness)
        for lightness in (3.9, 5.0)
        for warmth in (-0.6, -0.25, 0.0, 0.2, 0.45, 0.8, 1.3)
        for greenness in (-0.1, 0.02, 0.14)
    ],
    np.float32,
)
_PALETTE_SLOPES = _PALETTE / _SPREADS**2
_PALETTE_OFFSETS = -0.5 * ((_PALETTE / _SPREADS) ** 2).sum(1, keepdims=True)

# The columns of `Features.cells`, in order.
GROUPS = {"middle": 96, "deep": 128, "colour": 3, "palette": len(_PALETTE), "gradients": 8}
COLUMNS = {
    name: slice(end - width, end)
    for (name, width), end in zip(GROUPS.items(), np.cumsum([*GROUPS.values()]), strict=True)
}


@dataclass(frozen=True)
class Features:
    """Of one frame, or of many along a leading axis."""

    cells: Floats  # (cells, sum of GROUPS)
    scene: Floats  # (960,), the widest map pooled over equal angles, of unit length

    @classmethod
    def stacked(cls, frames: Iterable["Features"]) -> "Features":
        """Return many frames' features at half precision."""
        halves = [(one.cells.astype(np.float16), one.scene.astype(np.float16)) for one in frames]
        return cls(*map(np.array, zip(*halves, strict=True)))

    def __len__(self) -> int:
        return len(self.scene)

    def __getitem__(self, index: Any) -> "Features":
        """Pick among many frames, widening what was stored at half precision."""
        return Features(self.cells[index].astype(np.float32), self.scene[index].astype(np.float32))


class Extractor:
    def __init__(self, view: WorkingView) -> None:
        self._view = view
        self._gradients = CellHistograms(
            view.lens, view.centres_px, view.cell_rad, samples_across=10
        )
        # For each cell, the positions of its pixels in an `eighth` of the frame.
        side, (columns, rows) = CELL_PX // 8, view.grid
        positions = np.arange(rows * columns * side**2).reshape(rows, side, columns, side)
        self._colour_samples = positions.swapaxes(1, 2).reshape(-1, side**2)[view.cells]
        self._mean = np.full(side**2, 1 / side**2, np.float32)

    def __call__(self, frame: FrameFeatures) -> Features:
        view = self._view
        cells = np.hstack(
            [
                view.by_cell(frame.map(MIDDLE)),
                view.by_cell(frame.map(DEEP)),
                *self._colours(frame.exposed),
                np.sqrt(self._gradients(cv2.cvtColor(frame.exposed, cv2.COLOR_BGR2GRAY))),
            ]
        )
        return Features(cells, unit_length(view.weights @ view.by_cell(frame.map(WIDE))))

    def _colours(self, image: Image) -> tuple[Floats, Floats]:
        """Return each cell's mean opponent colour and its rooted histogram over the palette."""
        samples = eighth(image).reshape(-1, 3).take(self._colour_samples.ravel(), axis=0)
        opponents = _OPPONENTS @ _LOG_LEVELS.take(samples).T
        # A softmax over each sample's squared distance to the palette's colours.
        shares = _PALETTE_SLOPES @ opponents + _PALETTE_OFFSETS
        shares -= shares.max(0)
        np.exp(shares.clip(-20, 0, out=shares), out=shares)  # denormals are slow
        shares *= 1 / shares.sum(0)
        means = np.vstack([opponents, shares]).reshape(-1, len(self._mean)) @ self._mean
        by_cell = means.reshape(-1, len(self._colour_samples)).T
        return by_cell[:, :3], np.sqrt(by_cell[:, 3:])
