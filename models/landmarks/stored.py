"""Take arrays from a bundle's landmark parts, which can hold anything."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from hereabouts.models.arrays import Floats
from hereabouts.models.errors import HereaboutsError

Arrays = Mapping[str, Floats]


def stored(
    arrays: Arrays,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | range, ...],
    low: Floats | float,
    high: Floats | float,
) -> Floats:
    """Return an array if it has this type and shape, and values from `low` to `high`."""
    array = arrays.get(name)
    lengths = [wanted if isinstance(wanted, range) else [wanted] for wanted in shape]
    if (
        array is None
        or array.dtype != np.dtype(dtype)
        or array.ndim != len(shape)
        or any(length not in allowed for length, allowed in zip(array.shape, lengths, strict=True))
        or not ((low <= array) & (array <= high)).all()
    ):
        raise damaged(name)
    return array


def damaged(name: str) -> HereaboutsError:
    return HereaboutsError(f"The bundle's landmarks are damaged ({name}). Export it again.")
