"""An int8 logistic head (Furnari, 2.7): a lesson's views against those of any home."""

import numpy as np

from hereabouts.models.arrays import Floats, Ints, sigmoid, unit_length
from hereabouts.models.places.embedding import BYTE_STEP, to_bytes

_STRANGERS = 512
_PENALTY = 0.01
_STEPS, _STEP_SIZE, _MOMENTUM = 60, 3.0, 0.8


def fit_head(summaries: Floats) -> Ints:
    """Return the head's weights, as the bytes of a unit vector.

    Summaries are whitened across homes, so a stranger's view is a random direction. The length
    and the bias are dropped: the stage that weighs all the evidence sets them for every head.
    """
    length = summaries.shape[1]
    noise = np.random.default_rng(0).standard_normal((_STRANGERS // 2, length), np.float32)
    strangers = unit_length(np.vstack([noise, -noise]))
    rows = np.vstack([summaries, strangers])
    rows = np.hstack([rows, np.ones((len(rows), 1), np.float32)])
    own = np.arange(len(rows)) < len(summaries)
    shares = np.where(own, 0.5 / len(summaries), 0.5 / _STRANGERS).astype(np.float32)
    penalties = np.append(np.full(length, _PENALTY), 0).astype(np.float32)
    weights, velocity = np.zeros((2, length + 1), np.float32)
    for _ in range(_STEPS):
        slope = (shares * (sigmoid(rows @ weights) - own)) @ rows + penalties * weights
        velocity = _MOMENTUM * velocity - _STEP_SIZE * slope
        weights = weights + velocity
    return to_bytes(unit_length(weights[:-1]))


def head_scores(heads: Ints, summary: Floats) -> Floats:
    """Return (..., heads), from -1 to 1, in integer arithmetic."""
    sums = np.einsum("...i,hi->...h", to_bytes(summary), heads, dtype=np.int32)
    return sums.astype(np.float32) * np.float32(BYTE_STEP**2)
