"""Fit a descriptor and a threshold to each point (Westlake, section 4.1.3).

Two things differ from the thesis, which has dozens of real views of a point where a clip gives
three. Distances run from a learned centre, not from one view. And the threshold comes from the
strangers: set at 95% of a few views, it does worse than one threshold for all points.
"""

import numpy as np

from hereabouts.export.landmarks.rda import sparse_weights
from hereabouts.models.arrays import Bools, Floats, Ints
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.descriptors import FittedPoints, distances

MAX_BASES = 3
_STEPS, _BATCH, _MU, _GAMMA = 30, 16, 0.03, 0.03
_NEAR_STRANGERS = 20
_PUSH = 0.4  # how far a centre moves away from its near strangers, in distances to them
_THRESHOLD_RANK, _THRESHOLD_SHARE = 0.01, 0.88  # of the distance that 1% of strangers are within


def fit_points(views: Floats, strangers: Floats, unsure: Bools | None = None) -> FittedPoints:
    """Learn a centre, sparse weights over the bases and a threshold for each of N points.

    `views` is (N, S, bases, D): descriptors of each point, NaN where a view lacks it; each needs
    two. `strangers` is (M, bases, D), of other points. `unsure` is (N, M), true where a stranger
    may be the point itself.
    """
    far = np.float32(0) if unsure is None else unsure * np.float32(1e3)
    seen = np.isfinite(views[:, :, 0, 0])
    counts = seen.sum(axis=1, keepdims=True)
    if not len(views) or not len(strangers) or counts.min() < 2:
        raise HereaboutsError("Give one point or more, two views of each, and some strangers.")
    share = (1 / counts[..., None]).astype(np.float32)
    means = np.sum(views, axis=1, where=seen[..., None, None]) * share

    apart = distances(*(a.reshape(len(a), -1) for a in (means, strangers))) + far
    count = min(_NEAR_STRANGERS, len(strangers))
    near = strangers[np.argpartition(apart, count - 1, axis=1)[:, :count]]
    push = _PUSH * (means - near.mean(axis=1))
    # A view is nearer to a mean that includes it than a new view would be.
    same = _lengths((views - means[:, None]) / (1 - share[..., None]) - push[:, None])
    # Put the views that were seen first, where `_weigh` draws from.
    same = np.take_along_axis(same, np.argsort(~seen, axis=1)[..., None], axis=1)
    other = _lengths(near - (means + push)[:, None])

    weights = _weigh(same, counts, other)
    strongest = np.argsort(np.argsort(-weights)) < MAX_BASES
    weights = _weigh(same * strongest[:, None], counts, other * strongest[:, None])
    weights[~weights.any(axis=1), -1] = 1  # no base tells this point apart, so any will do
    apart = FittedPoints(means + push, weights).distances(strangers) + far
    rank = int(_THRESHOLD_RANK * len(strangers))
    thresholds = _THRESHOLD_SHARE * np.partition(apart, rank, axis=1)[:, rank, None]
    return FittedPoints(means + push, weights / np.maximum(thresholds, 1e-3))


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors))


def _weigh(same: Floats, counts: Ints, other: Floats) -> Floats:
    """Solve 4.37 from (N, S, bases) distances, of which `same` has `counts` for each point."""
    rng, rows = np.random.default_rng(0), np.arange(len(same))[:, None]
    batches = (
        same[rows, rng.integers(2**16, size=_BATCH) % counts]
        - other[:, rng.integers(other.shape[1], size=_BATCH)]
        for _ in range(_STEPS)
    )
    return sparse_weights(batches, _MU, _GAMMA)
