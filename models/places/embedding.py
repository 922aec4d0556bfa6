"""Turn the features of a frame into the vectors that places are remembered by."""

from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats, Ints, unit_length
from hereabouts.models.places.features import COLUMNS, Features

# Each cell carries some of its frame's mean: a chair in a kitchen is not a chair in a study.
CONTEXT = 0.5
BYTE_STEP = 1 / 254  # the parts of a unit vector this long stay below a half
_PLAIN = slice(COLUMNS["deep"].stop, None)  # the groups that do not come from the network


@dataclass(frozen=True)
class Descriptors:
    """Unit vectors, of one frame or of many along a leading axis."""

    cells: Floats  # (cells, D); those that show the same thing lie close together
    summary: Floats  # (S,), of the whole frame


@dataclass(frozen=True)
class Embedding:
    """Two linear maps, the same for every home."""

    cell_mean: Floats
    cell_projection: Floats
    summary_mean: Floats
    summary_projection: Floats

    def __call__(self, features: Features, cell_weights: Floats) -> Descriptors:
        cells = self.cells(in_context(features, cell_weights))
        return Descriptors(cells, self.summary(pooled(features, cell_weights)))

    def cells(self, rows: Floats) -> Floats:
        flat = (rows - self.cell_mean).reshape(-1, rows.shape[-1]) @ self.cell_projection
        return unit_length(flat).reshape(*rows.shape[:-1], -1)

    def summary(self, rows: Floats) -> Floats:
        return unit_length((rows - self.summary_mean) @ self.summary_projection)


def in_context(features: Features, cell_weights: Floats) -> Floats:
    context = (cell_weights @ features.cells)[..., None, :]
    return (features.cells + CONTEXT * context) / (1 + CONTEXT)


def pooled(features: Features, cell_weights: Floats) -> Floats:
    """Return the rooted scene vector, followed by the frame's mean colours and gradients."""
    plain = cell_weights @ features.cells[..., _PLAIN]
    return np.concatenate([np.sqrt(features.scene), plain], axis=-1)


def to_bytes(vectors: Floats) -> Ints:
    return (vectors / BYTE_STEP).round().clip(-127, 127).astype(np.int8)


def from_bytes(vectors: Ints) -> Floats:
    return vectors * np.float32(BYTE_STEP)
