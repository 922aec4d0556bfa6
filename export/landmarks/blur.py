"""Geometric blur fitted to each interest point (Westlake, chapter 3)."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from hereabouts.export.landmarks.correspondence import (
    correspond,
    offsets,
    random_view,
    sift_points,
    transfer,
)
from hereabouts.models.arrays import Floats, Image, unit_length
from hereabouts.models.features.checks import check_choice, check_grey
from hereabouts.models.landmarks.patches import ORIENTATIONS, SIDE, Pyramid, regions_of

Features = Literal["hog", "hog-16", "patch-16"]

# As in SIFT: the footprint in sigmas, which its interpolation takes half a cell past the square,
# and the cap on gradients, in root mean squares (0.2 in 128 values).
_REACH, _CAP = 7.5, 2.26
_PATCHES_AT_ONCE = 400  # keeps the work in the processor's cache


def uncertainty(
    grey: Image,
    points: Floats,
    warps: int = 30,
    detect: Callable[[Image], Floats] = sift_points,
    seed: int = 0,
) -> Floats:
    """Return the (N, 4, 4) covariances of points, from finding them again in warped views.

    The image's average, in units of each point's scale, counts as one more view. A point that
    is seldom found again would otherwise look certain.
    """
    check_grey(grey)
    rng = np.random.default_rng(seed)
    units = np.where([True, True, False, False], np.exp(points[:, 2:3]), 1)
    scatter, seen = np.zeros((len(points), 4, 4)), np.zeros(len(points))
    for _ in range(warps):
        view, homography = random_view(grey, rng)
        found = detect(view)
        partners = correspond(transfer(points, homography), found, SIDE)
        hit = partners >= 0
        back = transfer(found[partners[hit]], np.linalg.inv(homography))
        errors = offsets(points[hit], back) / units[hit]
        scatter[hit] += errors[:, :, None] * errors[:, None]
        seen += hit
    scatter += scatter.sum(axis=0) / max(seen.sum(), 1)
    return scatter / (seen + 1)[:, None, None] * units[:, :, None] * units[:, None]


def blurred_descriptors(
    grey: Image,
    points: Floats,
    covariances: Floats,
    features: Features = "hog",
    moderation: float = 1.5,
    samples: int = 100,
    seed: int = 0,
) -> Floats:
    """Return unit descriptors: features averaged over each point's uncertainty (3.15).

    "hog" has 4 x 4 x 8 values, "hog-16" 16 x 16 x 8 and "patch-16" 16 x 16 intensities.
    """
    check_choice(features, Features)
    pyramid = Pyramid(grey, soft=True)
    variances, axes = np.linalg.eigh(moderation * covariances)
    # The square root of each covariance turns standard normal draws into its errors.
    roots = axes * np.sqrt(np.maximum(variances, 0))[:, None] @ axes.swapaxes(1, 2)
    draws = np.random.default_rng(seed).standard_normal((samples, 4))
    draws -= draws.mean(axis=0)
    rows = []
    chunks = max(1, len(points) * samples // _PATCHES_AT_ONCE)
    for own, root in zip(*(np.array_split(a, chunks) for a in (points, roots)), strict=True):
        regions = regions_of((own[:, None] + draws @ root).reshape(-1, 4))
        if features == "patch-16":
            mean = pyramid.patches(regions, _REACH).reshape(-1, samples, SIDE**2).mean(axis=1)
            rows.append(mean - mean.mean(axis=1, keepdims=True))
        else:
            channels = pyramid.gradients(regions, _REACH)
            mean = channels.reshape(ORIENTATIONS, -1, samples, SIDE, SIDE).mean(axis=2)
            mean = mean[..., 2::4, 2::4] if features == "hog" else mean
            rows.append(mean.swapaxes(0, 1).reshape(len(own), ORIENTATIONS * mean.shape[-1] ** 2))
    described = np.concatenate(rows)
    if features != "patch-16":
        cap = _CAP * np.sqrt(np.square(described).mean(axis=1, keepdims=True))
        described = np.minimum(described, cap)
    return unit_length(described)
