"""Find the same SIFT points in views of a plane (Westlake, sections 3.1.1 and 3.1.2)."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from hereabouts.models.arrays import Bools, Floats, Image, Ints
from hereabouts.models.features.checks import check_8_bit_grey
from hereabouts.models.landmarks.patches import regions_of

_SIFT_REACH = 6.0  # SIFT describes a square of 4 x 4 cells, each three sigmas wide
# One point may differ by five pixels of its patch, a quarter of an octave and 1/16 of a turn.
_SHIFT_PX, _LOG_SCALE, _TURN_RAD = 5, np.log(2) / 4, np.pi / 8
_CELLS = np.stack(np.meshgrid(*[np.arange(-4.5, 5, 3)] * 2), axis=-1).reshape(-1, 2)


def sift_points(grey: Image, limit: int = 0) -> Floats:
    """Return (N, 4) SIFT points: the `limit` strongest, or all."""
    check_8_bit_grey(grey)
    return from_keypoints(cv2.SIFT.create(limit).detect(grey))


def from_keypoints(keypoints: Sequence[cv2.KeyPoint]) -> Floats:
    rows = [(*k.pt, np.log(k.size / 2), np.radians(k.angle)) for k in keypoints]
    return np.array(rows, float).reshape(-1, 4)


def transfer(points: Floats, homography: Floats) -> Floats:
    """Move points by the similarity that best fits the homography over each one's support."""
    if not len(points):
        return points
    regions = regions_of(points).astype(float)
    cells = _CELLS @ regions[:, :, :2].swapaxes(1, 2) + regions[:, None, :, 2]
    moved = cv2.perspectiveTransform(cells, homography) @ [1, 1j]
    centre, unit = moved.mean(axis=1), _CELLS @ [1, 1j]
    similarity = moved @ unit.conj() / np.vdot(unit, unit)
    return np.c_[centre.real, centre.imag, np.log(np.abs(similarity)), np.angle(similarity)]


def offsets(points: Floats, others: Floats) -> Floats:
    """Return `others - points`, with angles the short way round."""
    apart = others - points
    apart[..., 3] = (apart[..., 3] + np.pi) % (2 * np.pi) - np.pi
    return apart


def agree(points: Floats, others: Floats, patch_px: int, slack: float = 1.0) -> Bools:
    """Tell which pairs are one point. Those that fail even at a slack of 2 are different ones."""
    x, y, scale, turn = np.moveaxis(np.abs(offsets(points, others)) / slack, -1, 0)
    near = np.hypot(x, y) <= _SHIFT_PX * 2 * _SIFT_REACH / patch_px * np.exp(points[..., 2])
    return near & (scale <= _LOG_SCALE) & (turn <= _TURN_RAD)


def correspond(expected: Floats, found: Floats, patch_px: int) -> Ints:
    """Return, for each expected point, the nearest found one that agrees with it, or -1."""
    if not len(found) or not len(expected):
        return np.full(len(expected), -1)
    _, near = KDTree(found[:, :2]).query(expected[:, :2], k=[*range(1, min(len(found), 16) + 1)])
    fits = agree(expected[:, None], found[near], patch_px)
    return np.where(fits.any(axis=1), near[np.arange(len(near)), fits.argmax(axis=1)], -1)


def random_view(grey: Image, rng: np.random.Generator) -> tuple[Image, Floats]:
    """Return the image under a homography from the prior (3.12), and that homography.

    Unlike the thesis, views keep the image's area: the detector repeats itself at every scale,
    and enlarging would only cost time.
    """
    turn = rng.uniform(-np.pi / 4, np.pi / 4)
    stretch = np.diag(rng.uniform(0.5, 2, 2))
    stretch[0, 1] = rng.uniform(-0.5, 0.5)
    stretch /= np.sqrt(np.linalg.det(stretch))
    homography = np.eye(3)
    homography[:2, :2] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]] @ stretch
    homography[2, :2] = rng.uniform(-1, 1, 2) * min(1e-4, 0.1 / max(grey.shape))
    height, width = grey.shape
    corners = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], float)
    corners = cv2.perspectiveTransform(corners, homography)[0]
    homography[:2] += np.outer(rng.uniform(-0.5, 0.5, 2) - corners.min(axis=0), homography[2])
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return cv2.warpPerspective(grey, homography, size, borderValue=(grey.mean(),)), homography
