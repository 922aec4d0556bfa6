"""Regularised dual averaging for hinge losses on distances (Westlake, section 4.0.2)."""

from collections.abc import Iterable

import numpy as np

from hereabouts.models.arrays import Floats


def sparse_weights(batches: Iterable[Floats], mu: float, gamma: float) -> Floats:
    """Minimise mean(max(0, 1 + w.d)) + mu |w| over w >= 0, for P problems at once (4.7-4.10).

    Each batch is (P, B, K): B samples of a matching pair's distances less another pair's.
    """
    total = weights = np.empty(0)
    for step, batch in enumerate(batches, 1):
        if step == 1:
            total = weights = np.zeros_like(batch[:, :1])
        active = (weights @ batch.swapaxes(1, 2) > -1).astype(batch.dtype)
        total = total + active @ batch / batch.shape[1]
        weights = np.maximum(-(step**0.5) / gamma * (total / step + mu), 0).astype(batch.dtype)
    return weights[:, 0]


def low_rank_projection(
    batches: Iterable[tuple[Floats, Floats]], size: int, mu: float, gamma: float
) -> Floats:
    """Learn W under a nuclear norm, so that |W x| of a match is the smaller by 1 (4.25-4.27).

    Each batch is the (B, size) differences of matching pairs, then of others. Rows come longest
    first, and those beyond the rank are zero.
    """
    total, projection = np.zeros((size, size)), np.zeros((size, size), np.float32)
    for step, (same, other) in enumerate(batches, 1):
        near, far = (np.square(pairs @ projection.T).sum(axis=1) for pairs in (same, other))
        active = near + 1 > far
        total += (same[active].T @ same[active] - other[active].T @ other[active]) / len(active)
        values, vectors = np.linalg.eigh(total / step)
        lengths = np.sqrt(np.maximum(-(step**0.5) / gamma * (values + mu), 0))
        projection = (vectors * lengths).T.astype(np.float32)
    return projection
