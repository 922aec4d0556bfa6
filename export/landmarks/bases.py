"""Learn the ten base descriptors from photographs (Westlake, sections 4.1.1 and 4.1.2)."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from hereabouts.device.sources.kinds import is_photo, listing
from hereabouts.device.sources.photos import read_photo
from hereabouts.export.landmarks.correspondence import (
    correspond,
    random_view,
    sift_points,
    transfer,
)
from hereabouts.export.landmarks.rda import low_rank_projection, sparse_weights
from hereabouts.export.progress import progress
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.descriptors import (
    LENGTH,
    Base,
    Descriptors,
    Lifted,
    Pooling,
    distances,
    lift,
)
from hereabouts.models.landmarks.patches import ORIENTATIONS, Pyramid, regions_of

Pairs = tuple[Lifted, Lifted]  # the same points in two views

PATCH_PX = 64  # the side of chapter 4's patches, which sets what counts as the same point
MIN_PAIRS, MAX_PAIRS = 1000, 12000
_PHOTO_PX = 640
_VIEWS = 6
_PAIRS_PER_VIEW = 200
_STEPS, _BATCH, _STRANGERS = 200, 512, 256
_MU, _GAMMA = 1e-3, 1.0
_RING_TRIPLETS = 8192


def shipped_descriptors() -> Descriptors:
    """Return the base descriptors that `hereabouts train-descriptors` learned for this package."""
    part = files("hereabouts.export.landmarks").joinpath("bases.npz").read_bytes()
    return Descriptors.from_arrays(unpack_arrays(part))


def _ring(patch: int, radius: float, sigma: float, offset_rad: float) -> Floats:
    # Mirroring about the axes and diagonals gives eight pools, or four that lie on a mirror.
    turns = np.arange(4) * np.pi / 2
    angles = np.unique(np.round(np.r_[turns + offset_rad, turns + np.pi / 2 - offset_rad], 9))
    angles = turns if offset_rad == 0 else angles
    return np.array([(patch, radius * np.cos(a), radius * np.sin(a), sigma) for a in angles])


def candidate_rings() -> list[list[Floats]]:
    """Return the rings that FS0 to FS4, then FSR0 to FSR4, may choose from (table 4.1)."""
    offsets = np.arange(5) * np.pi / 16
    return [
        [_ring(0, radius, sigma, offset) for radius in range(1, 7) for offset in offsets]
        for sigma in (1.0, 1.5, 2.0, 2.5, 3.0)
    ] + [
        [_ring(1, radius, ratio * radius, offset) for radius in range(7, 32) for offset in offsets]
        for ratio in (0.2, 0.3, 0.4, 0.5, 0.6)
    ]


def worsen(grey: Image, rng: np.random.Generator) -> Image:
    """Return the image as a poorer camera might take it: blurred, dimmer, noisy, compressed."""
    blurred = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.1, 1.5), sigmaY=rng.uniform(0.1, 1.5))
    tones = (np.arange(256) / 255) ** np.exp(rng.uniform(-0.5, 0.5)) * rng.uniform(100, 255)
    noisy = tones[blurred] + rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 4)
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 90)))
    _, packed = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))


def matching_pairs(photos: Iterable[Image], seed: int = 0) -> Pairs:
    """Return gradients around points found both in a grey photo and in a random view of it."""
    rng = np.random.default_rng(seed)
    pairs, count = [], 0
    for photo in photos:
        scale = min(1.0, _PHOTO_PX / np.sqrt(photo.size))
        grey = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        points, pyramid = sift_points(grey), Pyramid(grey)
        for _ in range(_VIEWS):
            view, homography = random_view(grey, rng)
            view = worsen(view, rng)
            found = sift_points(view)
            partners = correspond(transfer(points, homography), found, PATCH_PX)
            chosen = rng.permutation(np.flatnonzero(partners >= 0))[:_PAIRS_PER_VIEW]
            here = lift(pyramid, regions_of(points[chosen]))
            pairs.append((*here, *lift(Pyramid(view), regions_of(found[partners[chosen]]))))
            count += len(chosen)
        if count >= MAX_PAIRS:
            break
    joined = [np.concatenate(parts, axis=1) for parts in zip(*pairs, strict=True)]
    return tuple(joined[:2]), tuple(joined[2:])


def read_pairs(folder: Path) -> Pairs:
    """Return `matching_pairs` of the photos in a folder."""
    paths = filter(is_photo, listing(folder))
    pairs = matching_pairs(cv2.cvtColor(read_photo(path), cv2.COLOR_BGR2GRAY) for path in paths)
    count = pairs[0][0].shape[1] if pairs[0] else 0
    if count < MIN_PAIRS:
        raise HereaboutsError(
            f"{folder}: its photos gave {count} matching points, and learning needs {MIN_PAIRS}. "
            "Add sharp photos with plenty of detail."
        )
    return pairs


def learn_descriptors(pairs: Pairs) -> Descriptors:
    candidates = progress(candidate_rings(), "Learning", "base")
    return Descriptors([learn_base(pairs, rings) for rings in candidates])


def _select_rings(pairs: Pairs, rings: Sequence[Floats], pools: int) -> tuple[Floats, Floats]:
    """Return the chosen pools and their weights (4.20).

    The l1 penalty alone spreads weight over many near-identical rings, which a device cannot
    afford. So rings join one at a time: the one that, reweighted, lowers the loss most.
    """
    rng = np.random.default_rng(0)
    count = pairs[0][0].shape[1]
    strangers = rng.permutation(count)

    def squares(ring: Floats) -> list[Floats]:
        first, second = (Pooling(ring)(side).reshape(-1, count) for side in pairs)
        return [
            np.square(first - d).sum(axis=0) / len(ring) for d in (second, second[:, strangers])
        ]

    same, other = np.swapaxes([squares(ring) for ring in rings], 0, 1)
    margins = same[:, rng.integers(count, size=_RING_TRIPLETS)]
    margins -= other[:, rng.integers(count, size=_RING_TRIPLETS)]
    sizes = np.array([len(ring) for ring in rings])
    chosen: list[int] = []
    while True:
        fitting = np.flatnonzero(sizes <= pools - sizes[chosen].sum()).tolist()
        options = [[*chosen, ring] for ring in fitting if ring not in chosen]
        if not options:
            break
        # Two passes over the triplets, in 32 batches.
        batches = (part[options].swapaxes(1, 2) for part in np.hsplit(margins, 32) * 2)
        weights = sparse_weights(batches, mu=0.001, gamma=0.1)
        losses = [
            np.maximum(1 + own @ margins[option], 0).mean()
            for own, option in zip(weights, options, strict=True)
        ]
        chosen, best = options[np.argmin(losses)], weights[np.argmin(losses)]
    pool_weights = np.repeat(best / sizes[chosen], sizes[chosen])
    return np.concatenate([rings[ring] for ring in chosen]), pool_weights


def learn_base(
    pairs: Pairs, rings: Sequence[Floats], pools: int = 24, length: int = LENGTH
) -> Base:
    """Choose rings with at most `pools` pooling regions, then a projection to `length` values."""
    rng = np.random.default_rng(0)
    chosen, weights = _select_rings(pairs, rings, pools)
    gains = np.sqrt(np.repeat(weights / weights.mean(), ORIENTATIONS)).astype(np.float32)
    first, second = (Pooling(chosen)(side).reshape(len(gains), -1).T * gains for side in pairs)

    def batch() -> tuple[Floats, Floats]:
        # Most strangers teach nothing, so each match is set against the nearest of a few.
        rows, pool = (rng.integers(len(first), size=size) for size in (_BATCH, _STRANGERS))
        apart = np.where(rows[:, None] == pool, np.inf, distances(first[rows], second[pool]))
        return first[rows] - second[rows], first[rows] - second[pool[apart.argmin(axis=1)]]

    batches = (batch() for _ in range(_STEPS))
    projection = low_rank_projection(batches, len(gains), _MU, _GAMMA)[:length]
    # Unrelated points lie 1 apart on average in every base, so that weights compare.
    spread = np.linalg.norm((first - rng.permutation(second)) @ projection.T, axis=1).mean()
    return Base(chosen, projection * gains / spread)
