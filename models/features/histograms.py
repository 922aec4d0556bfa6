"""Histograms of gradient orientation in cells that follow the lens (Furnari, appendix A.6)."""

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.charts import Surface, chart_axes, from_chart, to_chart
from hereabouts.models.features.gradients import PointGradients
from hereabouts.models.lens import Lens

# Votes go to the nearest of this many slots a bin; a matrix then shares them between two bins.
_SLOTS_PER_BIN = 4


def square_samples(
    lens: Lens, centres_px: Floats, sides: Floats | float, across: int, surface: Surface
) -> Floats:
    """Return (N, across * across, 2) pixels that cover undistorted squares evenly, row by row."""
    rays = lens.rays(centres_px)
    axes = chart_axes(rays, surface)
    steps = (np.arange(across) + 0.5) / across - 0.5
    square = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    points = to_chart(axes, rays)[:, None] + square * np.reshape(sides, (-1, 1, 1))
    return lens.pixels(from_chart(axes, points))


class Ballot:
    """Sums gradient magnitudes by orientation, given the cell in which each sample votes."""

    def __init__(self, cell_of: Ints, bins: int, signed: bool) -> None:
        turn = bins * _SLOTS_PER_BIN * (1 if signed else 2)
        self._slots_per_rad = np.float32(turn / (2 * np.pi))
        cells = int(cell_of.max(initial=-1)) + 1
        self._shape = (cells, turn + 1)  # the spare slot is for an angle of exactly one turn
        self._first_slot = cell_of * (turn + 1)
        apart = (np.arange(turn + 1)[:, None] + 0.5) / _SLOTS_PER_BIN - np.arange(bins)
        apart = np.abs((apart + bins / 2) % bins - bins / 2)
        self._shares = (np.maximum(1 - apart, 0) * cells / len(cell_of)).astype(np.float32)

    def __call__(self, gradients: Floats) -> Floats:
        """Turn the first samples' (2, N) gradients into (cells, bins) mean magnitudes."""
        magnitude, angle = cv2.cartToPolar(gradients[:1], gradients[1:])
        slots = (angle[0] * self._slots_per_rad).astype(np.int32) + self._first_slot[: angle.size]
        votes = np.bincount(slots, magnitude[0], self._shape[0] * self._shape[1])
        return votes.astype(np.float32).reshape(self._shape) @ self._shares


class CellHistograms:
    """Orientation histograms in fixed cells of equal angle, for every frame of a camera."""

    def __init__(
        self,
        lens: Lens,
        centres_px: Floats,
        cell_rad: float,
        bins: int = 8,
        signed: bool = False,
        samples_across: int = 5,
    ) -> None:
        if not (0 < cell_rad < np.inf and min(bins, samples_across) > 0 and len(centres_px)):
            raise HereaboutsError("Give at least one cell, and a positive size, bins and samples.")
        samples = square_samples(lens, centres_px, cell_rad, samples_across, "sphere")
        pixels = np.nan_to_num(samples, nan=-1).reshape(-1, 2)
        self._gradients = PointGradients(lens, pixels)
        self._ballot = Ballot(np.arange(len(pixels)) // samples_across**2, bins, signed)

    def __call__(self, grey: Image) -> Floats:
        """Return (N, bins) float32 mean Sobel magnitudes, not normalised; dead pixels add none."""
        return self._ballot(self._gradients(grey))
