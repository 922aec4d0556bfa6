"""Base descriptors, and a distance for each point that weighs them (Westlake, chapter 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.landmarks.patches import ORIENTATIONS, SIDE, Pyramid
from hereabouts.models.landmarks.stored import Arrays, damaged, stored

# The thesis's 64-unit patch is sampled twice, 16 x 16: its middle finely, the whole coarsely.
HALF_WIDTHS = (12.0, 32.0)
SIGMAS_PER_UNIT = 0.25
# Grey levels of gradient below which a patch is taken for noise rather than amplified.
_NOISE = 0.1
BASES, LENGTH = 10, 32  # the most that a bundle holds, and what is shipped
_MAX_POOLS = 1024
# The least and the greatest of a pool's patch, x, y and sigma. Any narrower would hold no sample.
_POOL_BOUNDS = np.array([[0, -32, -32, 1], [1, 32, 32, 32]])

Lifted = tuple[Floats, ...]  # (8, N, 256) for the fine patch and the coarse one


def lift(pyramid: Pyramid, regions: Floats) -> Lifted:
    """Return the gradients around regions, each patch at unit mean strength."""
    lifted = tuple(pyramid.gradients(regions, half * SIGMAS_PER_UNIT) for half in HALF_WIDTHS)
    for channels in lifted:
        channels /= channels.sum(axis=(0, 2), keepdims=True) / SIDE**2 + _NOISE
    return lifted


class Pooling:
    """Gaussian pooling regions, as rows of (patch, x, y, sigma) in the thesis's units."""

    def __init__(self, pools: Floats) -> None:
        self._count = len(pools)
        self._kernels = []
        for patch, half in enumerate(HALF_WIDTHS):
            (rows,) = np.nonzero(pools[:, 0] == patch)
            ticks = ((np.arange(SIDE) + 0.5) * 2 / SIDE - 1) * half
            _, x, y, sigma = pools[rows].T[..., None, None]
            kernels = np.exp(-((ticks - x) ** 2 + (ticks[:, None] - y) ** 2) / (2 * sigma**2))
            kernels /= kernels.sum(axis=(1, 2), keepdims=True)
            kernels[kernels < 1e-8] = 0  # denormal numbers slow a product down many times
            self._kernels.append((rows, kernels.reshape(-1, SIDE**2).astype(np.float32)))

    def __call__(self, gradients: Lifted) -> Floats:
        """Return (pools, 8, N): square roots of the pooled gradients."""
        pooled = np.empty((self._count, *gradients[0].shape[:2]), np.float32)
        for (rows, kernels), channels in zip(self._kernels, gradients, strict=True):
            sums = kernels @ channels.reshape(-1, SIDE**2).T
            pooled[rows] = sums.reshape(len(rows), *pooled.shape[1:])
        return _roots(pooled)


@dataclass(frozen=True)
class Base:
    pools: Floats  # (R, 4), as for Pooling
    projection: Floats  # (D, R * 8)


class Descriptors:
    """Several base descriptors of one length, computed together."""

    def __init__(self, bases: Sequence[Base]) -> None:
        self.bases = tuple(bases)
        self._pooling = Pooling(np.concatenate([base.pools for base in bases]))
        self._splits = np.cumsum([len(base.pools) for base in bases])[:-1]

    def __call__(self, pyramid: Pyramid, regions: Floats) -> Floats:
        """Return (N, bases, D) float32 descriptors of (N, 2, 3) regions."""
        return self.of_gradients(lift(pyramid, regions))

    def of_gradients(self, gradients: Lifted) -> Floats:
        parts = np.split(self._pooling(gradients), self._splits)
        described = [
            pooled.reshape(len(pooled) * ORIENTATIONS, -1).T @ base.projection.T
            for base, pooled in zip(self.bases, parts, strict=True)
        ]
        return np.stack(described, axis=1)

    @property
    def shape(self) -> tuple[int, int]:
        """That of one point's descriptors: (bases, D)."""
        return len(self.bases), len(self.bases[0].projection)

    def arrays(self) -> dict[str, Floats]:
        return {
            "pools": np.concatenate([base.pools for base in self.bases]).astype(np.float32),
            "projections": np.hstack([base.projection for base in self.bases]).astype(np.float16),
            "splits": self._splits.astype(np.int64),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Descriptors":
        pools = stored(arrays, "pools", np.float32, (range(1, _MAX_POOLS), 4), *_POOL_BOUNDS)
        reach = np.where(pools[:, :1] == 0, *HALF_WIDTHS)
        if (pools[:, 0] % 1).any() or (np.abs(pools[:, 1:3]) > reach).any():
            raise damaged("pools")
        shape = range(1, LENGTH + 1), len(pools) * ORIENTATIONS
        projections = stored(arrays, "projections", np.float16, shape, -100, 100)
        splits = stored(arrays, "splits", np.int64, (range(BASES),), 1, len(pools) - 1)
        if (np.diff(splits) <= 0).any():
            raise damaged("splits")
        pairs = zip(
            np.split(pools, splits), np.hsplit(projections, splits * ORIENTATIONS), strict=True
        )
        return cls([Base(own, projection.astype(np.float32)) for own, projection in pairs])


def _with_squares(vectors: Floats) -> Floats:
    """Return v, |v|^2 and 1, so that one product gives squared distances."""
    squares = np.einsum("...d,...d->...", vectors, vectors)[..., None]
    return np.concatenate([vectors, squares, np.ones_like(squares)], axis=-1)


def _as_query(vectors: Floats) -> Floats:
    """Return -2v, 1 and |v|^2: the other factor of that product."""
    padded = _with_squares(vectors)
    return np.concatenate([-2 * vectors, padded[..., -1:], padded[..., -2:-1]], axis=-1)


def _roots(squares: Floats) -> Floats:
    return np.sqrt(np.abs(squares, out=squares), out=squares)  # rounding may go below zero


def distances(first: Floats, second: Floats) -> Floats:
    """Return the (N, M) Euclidean distances between (N, D) and (M, D) vectors."""
    return _roots(_with_squares(first) @ _as_query(second).T)


@dataclass(frozen=True)
class FittedPoints:
    """Points that each have their own descriptor and threshold."""

    descriptors: Floats  # (N, bases, D); only those with a weight are read
    weights: Floats  # (N, bases), sparse, divided by the point's threshold

    @cached_property
    def _terms(self) -> list[tuple[Ints, Floats]]:
        """For each base, the points that weigh it, and their descriptors with that weight in."""
        terms = []
        for base, weights in enumerate(self.weights.T):
            rows = np.flatnonzero(weights)
            terms.append(
                (rows, _with_squares(self.descriptors[rows, base]) * weights[rows, None] ** 2)
            )
        return terms

    def distances(self, others: Floats) -> Floats:
        """Return (N, M) distances to (M, bases, D) descriptors. Under 1 is a match."""
        total = np.zeros((len(self.weights), len(others)), np.float32)
        queries = np.ascontiguousarray(_as_query(others).transpose(1, 2, 0))
        for (rows, own), query in zip(self._terms, queries, strict=True):
            total[rows] += _roots(own @ query)
        return total
