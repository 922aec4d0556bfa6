"""Gather views of enrolled points: from the frames beside theirs, and from warps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from hereabouts.export.landmarks.per_point import fit_points
from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.landmarks.atlas import Eye, FramePoints, Landmarks
from hereabouts.models.landmarks.blobs import Spots
from hereabouts.models.landmarks.descriptors import distances
from hereabouts.models.landmarks.geometry import verify
from hereabouts.models.landmarks.patches import Pyramid

T = TypeVar("T")

_WARPS = 4  # of the frame, and as many of a blurred copy
_SHIFT_SIGMAS, _LOG_SCALE, _ROLL_RAD = 0.3, 0.15, 0.15
_LOG_WIDTH, _SHEAR = 0.25, 0.12  # walls are seen from the side far more than from above
_MIN_FOLLOWED, _SURFACES = 5, 3
_ROUGH_BASE = 5  # FSR0, the best base on its own


@dataclass(frozen=True)
class Shot:
    """An enrolment frame."""

    grey: Image
    seen: FramePoints

    @classmethod
    def take(cls, eye: Eye, image: Image, count: int) -> "Shot":
        grey = eye.finder.shrink(image)
        seen = eye.look_at_shrunken(grey, count)
        # A large home holds thousands of shots at once, and a bundle keeps only eight bits anyway.
        return cls(grey, replace(seen, descriptors=seen.descriptors.astype(np.float16)))


def rough_distances(first: Floats, second: Floats) -> Floats:
    """Return (N, M) distances between (N, bases, D) descriptors not yet fitted to points."""
    return distances(*(np.asarray(each[:, _ROUGH_BASE], np.float32) for each in (first, second)))


def mutual_matches(first: FramePoints, second: FramePoints) -> tuple[Ints, Ints]:
    """Return the indices of points that are each other's nearest, best first."""
    apart = rough_distances(first.descriptors, second.descriptors)
    if not apart.size:
        return np.zeros(0, int), np.zeros(0, int)
    nearest = apart.argmin(axis=1)
    rows = np.flatnonzero(apart.argmin(axis=0)[nearest] == np.arange(len(apart)))
    rows = rows[np.argsort(apart[rows, nearest[rows]])]
    return rows, nearest[rows]


def follow(first: FramePoints, second: FramePoints) -> Ints:
    """Return each point's index in another frame, or -1. Each surface is verified on its own."""
    partners = np.full(len(first.points), -1)
    rows, columns = mutual_matches(first, second)
    for _ in range(_SURFACES):
        inliers = verify(first.spots[rows], second.spots[columns])
        if len(inliers) < _MIN_FOLLOWED:
            break
        partners[rows[inliers]] = columns[inliers]
        rows, columns = np.delete(rows, inliers), np.delete(columns, inliers)
    return partners


def warped_views(eye: Eye, shot: Shot, rows: Ints, rng: np.random.Generator) -> Floats:
    """Return (N, views, bases, D): the points as the lens would see them from other stances."""
    views = []
    for grey in (shot.grey, cv2.GaussianBlur(shot.grey, (0, 0), 1.5, sigmaY=1.0)):
        points = np.repeat(shot.seen.points[rows], _WARPS, axis=0)
        x, y, scale, roll, width, shear = rng.standard_normal((6, len(points)))
        points[:, :2] += np.c_[x, y] * _SHIFT_SIGMAS * np.exp(points[:, 2:3])
        points[:, 2:] += np.c_[scale * _LOG_SCALE, roll * _ROLL_RAD]
        slant = np.tile(np.eye(3, dtype=np.float32), (len(points), 1, 1))
        slant[:, 0, 0], slant[:, 1, 0] = np.exp(width * _LOG_WIDTH), shear * _SHEAR
        described = eye.describe(Pyramid(grey), eye.finder.regions(points) @ slant)
        views.append(described.reshape(len(rows), _WARPS, *described.shape[1:]))
    return np.concatenate(views, axis=1)


def fit_landmarks(
    eye: Eye,
    shots: Sequence[Shot],
    chosen: Sequence[Ints],
    followed: Sequence[Sequence[tuple[FramePoints, Ints]]],
    strangers: Floats,
) -> Landmarks:
    """Fit the `chosen` points of each shot, given where it was `followed` to, two frames each."""
    rng = np.random.default_rng(0)
    views = []
    for shot, rows, neighbours in zip(shots, chosen, followed, strict=True):
        real = np.full((len(rows), 3, *strangers.shape[1:]), np.nan, np.float32)
        real[:, 0] = shot.seen.descriptors[rows]
        for slot, (seen, partners) in enumerate(neighbours, 1):
            hit = partners[rows] >= 0
            real[hit, slot] = seen.descriptors[partners[rows][hit]]
        views.append(np.concatenate([real, warped_views(eye, shot, rows, rng)], axis=1))
    spots = [shot.seen.spots[rows] for shot, rows in zip(shots, chosen, strict=True)]
    rays = np.concatenate([each.rays for each in spots])
    log_sizes = np.concatenate([each.log_sizes for each in spots])
    shot_of = np.repeat(np.arange(len(shots)), [len(rows) for rows in chosen])
    fitted = fit_points(np.concatenate(views), strangers)
    return Landmarks(fitted, Spots(rays, log_sizes), shot_of)


def thinned(items: Sequence[T], most: int) -> Sequence[T]:
    """Return every nth item, so that at most `most` are left."""
    return items[:: max(math.ceil(len(items) / most), 1)]
