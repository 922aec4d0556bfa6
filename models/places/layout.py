"""Where a frame's cells lie, as the lens has it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.vision.view import WorkingView

_EYE_LEVEL_RAD = 0.35


@dataclass(frozen=True)
class Layout:
    weights: Floats  # (cells,), each one's share of the solid angle
    elevations_rad: Floats  # (cells,), above the lens's axis

    @classmethod
    def of(cls, view: WorkingView) -> "Layout":
        downward = np.nan_to_num(view.lens.rays(view.centres_px)[:, 1])
        return cls(view.weights, -np.arcsin(downward).astype(np.float32))

    @cached_property
    def eye_level(self) -> Floats:
        """Weights that favour the furniture, since rooms share their floors and ceilings."""
        weights = self.weights * np.exp(-0.5 * (self.elevations_rad / _EYE_LEVEL_RAD) ** 2)
        return weights / weights.sum()

    def order(self, elevations_rad: Floats) -> Floats:
        """Return how well each row of (..., cells) correlates with the cells' own elevations."""
        own = self.elevations_rad - self.elevations_rad @ self.weights
        theirs = elevations_rad - (elevations_rad @ self.weights)[..., None]
        variances = (theirs**2 @ self.weights + 1e-4) * (own**2 @ self.weights + 1e-8)
        return theirs @ (own * self.weights) / np.sqrt(variances)
