"""The arrays that pass between stages.

Pixel coordinates are (x, y), with (0, 0) the centre of the top-left pixel. Sizes are
(width, height). Camera axes are x right, y down, z forward.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # uint8; (height, width, 3) in B, G, R order, or (height, width) grey
Floats = NDArray[Any]  # float32 or float64
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
Size = tuple[int, int]


def unit_length(vectors: Floats) -> Floats:
    """Scale vectors, along the last axis, to length 1. One of length 0 stays so."""
    squares = np.einsum("...i,...i", vectors, vectors)[..., None]
    return vectors / np.sqrt(squares + 1e-12)


def sigmoid(log_odds: Floats | float) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)  # unlike the form with exp, this cannot overflow
