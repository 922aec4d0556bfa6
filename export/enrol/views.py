"""The features of many frames at once: joined and stored."""

from collections.abc import Mapping, Sequence

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.features import Features


def joined(parts: Sequence[Features]) -> Features:
    cells, scenes = [part.cells for part in parts], [part.scene for part in parts]
    return Features(np.concatenate(cells), np.concatenate(scenes))


def as_arrays(**named: Features) -> dict[str, Floats]:
    """Return arrays to store, at half precision, from which `from_arrays` takes each by name."""
    return {
        f"{name}.{field}": array.astype(np.float16, copy=False)
        for name, features in named.items()
        for field, array in vars(features).items()
    }


def from_arrays(arrays: Mapping[str, Floats], name: str) -> Features:
    return Features(arrays[f"{name}.cells"], arrays[f"{name}.scene"])
