"""Turn the features of a frame into the vectors that the head compares and classifies."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, unit_length
from hereabouts.models.places.features import COLUMNS, Features

# Each cell carries some of its frame's mean: a chair in a kitchen is not a chair in a study.
CONTEXT = 0.5
PLAIN = slice(COLUMNS["deep"].stop, None)  # the groups that do not come from the network


@dataclass(frozen=True)
class Embedding:
    """Fitted to one home. Works on one frame, or on many along a leading axis."""

    cell_weights: Floats  # (cells,), each cell's share of the view's solid angle
    cell_mean: Floats
    whiten_middle: Floats
    whiten_deep: Floats
    projection: Floats  # from the columns of `whitened` to descriptors
    summary_mean: Floats
    summary_scale: Floats

    def whitened(self, cells: Floats) -> Floats:
        """Centre all columns, and give each network group unit length after whitening it."""
        cells = cells - self.cell_mean
        for name, whiten in (("middle", self.whiten_middle), ("deep", self.whiten_deep)):
            cells[..., COLUMNS[name]] = unit_length(cells[..., COLUMNS[name]] @ whiten)
        return cells

    def descriptors(self, features: Features) -> Floats:
        """Return (..., cells, D); cells that show the same thing lie close together."""
        cells = self.whitened(features.cells) @ self.projection
        return cells + CONTEXT * (self.cell_weights @ cells)[..., None, :]

    def summary(self, features: Features) -> Floats:
        """Return the logistic head's input, of unit length."""
        centred = pooled(features, self.cell_weights) - self.summary_mean
        return unit_length(centred * self.summary_scale)


def pooled(features: Features, cell_weights: Floats) -> Floats:
    """Return the scene vector, followed by the frame's mean colours and gradients."""
    return np.concatenate([features.scene, cell_weights @ features.cells[..., PLAIN]], axis=-1)
