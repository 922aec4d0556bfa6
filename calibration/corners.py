"""Find a checkerboard or ChArUco board of any size, whole or in part.

A lens needs only each corner's place among its neighbours, not its place on the board. So the
board's size, its markers and its white border do not matter, as they do to OpenCV's detectors.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from hereabouts.calibration.lattice import largest_lattice
from hereabouts.calibration.limits import MIN_CORNERS
from hereabouts.calibration.saddles import find_saddles
from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.features.sampling import sample

_MAX_SEARCH_PX = 2100
_MIN_SEARCH_PX = 240
_SMALL_SQUARE_PX = 64
_DIAGONALS = np.kron([[0.1], [0.25], [0.4]], [(1, 1), (1, -1), (-1, 1), (-1, -1)])  # in squares


@dataclass(frozen=True)
class Corners:
    pixels: Floats  # (N, 2)
    squares: Ints  # (N, 2) the place of each in the board's lattice
    blur_px: float = 0.0  # the width of the board's edges

    @property
    def extent(self) -> tuple[int, int]:
        """Inner corners along the longer and the shorter side."""
        short, long = sorted((np.ptp(self.squares, axis=0) + 1).tolist())
        return long, short

    @property
    def square_px(self) -> float:
        """The rough size of a square."""
        return float(np.sqrt(self.pixels.var(axis=0).sum() / self.squares.var(axis=0).sum()))


def find_corners(grey: Image) -> Corners | None:
    """Return the inner corners of the largest board in a uint8 image, to a fraction of a pixel."""
    pyramid = [grey]
    while max(pyramid[-1].shape) >= 2 * _MIN_SEARCH_PX:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    searches = [
        _search(image, 2**level)
        for level, image in enumerate(pyramid)
        if max(image.shape) <= _MAX_SEARCH_PX
    ]
    best = max(searches, key=lambda corners: len(corners.pixels))
    count = len(best.pixels)
    if count and count < max(math.prod(best.extent), 30) and best.square_px < _SMALL_SQUARE_PX:
        # Markers crowd the corners of small squares, so look again, closer, around the board.
        margin = 6 * best.square_px
        left, top = np.maximum(best.pixels.min(axis=0) - margin, 0).astype(int)
        right, bottom = (best.pixels.max(axis=0) + margin).astype(int)
        closer = cv2.resize(grey[top:bottom, left:right], None, fx=2, fy=2)
        again = _search(closer, 0.5, (left - 0.25, top - 0.25))
        best = max(best, again, key=lambda corners: len(corners.pixels))
    if len(best.pixels) < MIN_CORNERS or best.extent[1] < 3:
        return None
    return _refined(grey, best.pixels, best.squares)


def _search(image: Image, scale: float, origin: tuple[float, float] = (0, 0)) -> Corners:
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.7)
    saddles = find_saddles(smooth)
    found, squares = largest_lattice(smooth, saddles)
    return Corners(saddles.pixels[found] * scale + origin, squares)


def _window() -> Floats:
    """Return (S, 2) offsets in squares: half of a cross that stays clear of ChArUco markers."""
    arm = np.stack(np.meshgrid(np.linspace(0.03, 0.4, 14), np.linspace(-0.08, 0.08, 11)), -1)
    return np.concatenate([arm.reshape(-1, 2), arm.reshape(-1, 2)[:, ::-1]])


def _local_shape(pixels: Floats, squares: Ints, offsets: Floats) -> tuple[Floats, Floats]:
    """Return the odd and even parts, each (N, S, 2) pixels, of offsets from every corner."""

    def terms(places: Floats) -> Floats:
        u, v = places[..., 0], places[..., 1]
        return np.stack([u, v, u * u, u * v, v * v], axis=-1)

    apart = squares - squares[:, None]
    nearest = np.argsort((apart**2).sum(axis=2), axis=1)[:, :25]
    apart = np.take_along_axis(apart, nearest[..., None], axis=1)
    known = terms(apart)
    weighted = (known * np.exp(-(apart**2).sum(axis=2, keepdims=True))).transpose(0, 2, 1)
    shape = np.linalg.solve(
        weighted @ known + 1e-5 * np.eye(5), weighted @ (pixels[nearest] - pixels[:, None])
    )
    wanted = terms(offsets)
    return wanted[:, :2] @ shape[:, :2], wanted[:, 2:] @ shape[:, 2:]


def _refined(grey: Image, pixels: Floats, squares: Ints) -> Corners | None:
    """Move each corner to where the board looks the same after a half turn about it.

    Blur and overexposure keep that symmetry, and the window bends with the board's lines.
    """
    window = _window()
    odd, even = _local_shape(pixels, squares, window)
    reach = np.linalg.norm(odd, axis=2).max(axis=1)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), max(0.8, np.median(reach) / 35))
    layers = cv2.merge(
        [smooth, *(cv2.Sobel(smooth, -1, *d, scale=1 / 8) for d in [(1, 0), (0, 1)])]
    )
    corner = np.subtract(grey.shape[::-1], 1) / 2
    moved = pixels.copy()
    for _ in range(6):
        ends = moved[:, None, None] + even[:, None] + np.stack([odd, -odd], axis=1)
        inside = (np.abs(ends - corner) <= corner).all(axis=(1, 3))[..., None]
        values = sample(layers, ends)
        gap = (values[:, 0] - values[:, 1]) * inside
        # Light that changes across the window is fitted too, or it would pull the corner.
        shading = window * values[..., :1].mean(axis=1) * inside
        slopes = np.concatenate([gap[..., 1:], shading], axis=2)
        normal = slopes.transpose(0, 2, 1)
        moved -= np.linalg.solve(normal @ slopes + 1e-3 * np.eye(4), normal @ gap[..., :1])[
            :, :2, 0
        ]
    spread = values[..., 0].std(axis=(1, 2))
    good = (
        (np.linalg.norm(moved - pixels, axis=1) < np.maximum(0.3 * reach, 1.5))
        & (gap[..., 0].std(axis=1) < 0.6 * spread)
        & (inside.reshape(len(moved), 2, -1).mean(axis=2).min(axis=1) > 0.15)  # of both arms
    )
    if good.sum() < MIN_CORNERS:
        return None
    steepest = np.linalg.norm(values[..., 1:], axis=3).max(axis=2).min(axis=1)
    diagonals, _ = _local_shape(pixels, squares, _DIAGONALS)
    contrast = np.ptp(sample(smooth, moved[:, None] + diagonals), axis=1)
    blur = np.median((contrast / (steepest + 1e-6))[good])
    return Corners(moved[good], squares[good] - squares[good].min(axis=0), float(blur))
