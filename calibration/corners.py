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

_MIN_SEARCH_PX, _MAX_SEARCH_PX = 240, 2100  # the longer side of the halved copies that are searched
_SMALL_SQUARE_PX = 64
_WHOLE_BOARD = 30  # corners; a smaller rectangle of them is likely part of a larger board
_NEIGHBOURS = 25  # corners that give the shape of the board around one
_REFINING_STEPS = 6

# Offsets from a corner, in squares: half of a cross that stays clear of ChArUco markers,
_ARM = np.stack(np.meshgrid(np.linspace(0.03, 0.4, 14), np.linspace(-0.08, 0.08, 11)), -1)
_WINDOW = np.concatenate([_ARM, _ARM[..., ::-1]]).reshape(-1, 2)
# and points inside the four squares.
_DIAGONALS = np.kron([[0.1], [0.25], [0.4]], [(1, 1), (1, -1), (-1, 1), (-1, -1)])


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
    def seems_whole(self) -> bool:
        return len(self.pixels) >= _WHOLE_BOARD and len(self.pixels) >= math.prod(self.extent)

    @property
    def square_px(self) -> float:
        """The rough size of a square."""
        return float(np.sqrt(self.pixels.var(axis=0).sum() / self.squares.var(axis=0).sum()))


def find_corners(grey: Image) -> Corners | None:
    """Return the inner corners of the largest board in a uint8 image, to a fraction of a pixel."""
    best = _coarse_to_fine(grey)
    if len(best.pixels) and not best.seems_whole and best.square_px < _SMALL_SQUARE_PX:
        # Markers crowd the corners of small squares, so look again, closer, around the board.
        part, origin = _around(grey, best.pixels, 6 * best.square_px)
        closer = _search(cv2.resize(part, None, fx=2, fy=2), 0.5, origin - 0.25)
        best = max(best, closer, key=lambda corners: len(corners.pixels))
    if len(best.pixels) < MIN_CORNERS or best.extent[1] < 3:
        return None
    return _refined(grey, best.pixels, best.squares)


def _coarse_to_fine(grey: Image) -> Corners:
    """Return the most corners found at any scale; stop when two scales show one whole board."""
    pyramid = [grey]
    while max(pyramid[-1].shape) >= 2 * _MIN_SEARCH_PX:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    best = _search(pyramid[-1], 2 ** (len(pyramid) - 1))
    for level in reversed(range(len(pyramid) - 1)):
        if max(pyramid[level].shape) > _MAX_SEARCH_PX:
            break
        finer = _search(pyramid[level], 2**level)
        if finer.seems_whole and len(finer.pixels) == len(best.pixels):
            return finer
        best = max(finer, best, key=lambda corners: len(corners.pixels))
    return best


def _around(grey: Image, pixels: Floats, margin_px: float) -> tuple[Image, Ints]:
    """Return the part of an image near some pixels, and where its top-left pixel lies."""
    left, top = origin = np.maximum(pixels.min(axis=0) - margin_px, 0).astype(int)
    right, bottom = (pixels.max(axis=0) + margin_px).astype(int)
    return grey[top:bottom, left:right], origin


def _search(image: Image, scale: float, origin: Floats | float = 0) -> Corners:
    smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 0.7)
    saddles = find_saddles(smooth)
    found, squares = largest_lattice(smooth, saddles)
    return Corners(saddles.pixels[found] * scale + origin, squares)


def _local_shape(pixels: Floats, squares: Ints, offsets: Floats) -> tuple[Floats, Floats]:
    """Return the odd and even parts, each (N, S, 2) pixels, of offsets from every corner.

    They come from a quadratic through the corners nearby, so they bend as the board's lines do.
    """

    def terms(places: Floats) -> Floats:
        u, v = places[..., 0], places[..., 1]
        return np.stack([u, v, u * u, u * v, v * v], axis=-1)

    apart = squares - squares[:, None]
    nearest = np.argsort((apart**2).sum(axis=2), axis=1)[:, :_NEIGHBOURS]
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
    odd, even = _local_shape(pixels, squares, _WINDOW)
    reach_px = np.linalg.norm(odd, axis=2).max(axis=1)
    part, origin = _around(grey, pixels, 2 * reach_px.max() + 10)
    smooth = cv2.GaussianBlur(part.astype(np.float32), (0, 0), max(0.8, np.median(reach_px) / 35))
    layers = [smooth, *(cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in [(1, 0), (0, 1)])]
    middle = np.subtract(grey.shape[::-1], 1) / 2
    moved = pixels.copy()
    for _ in range(_REFINING_STEPS):
        # (N, 2, S, 2): each point of the window, and the one opposite.
        ends = moved[:, None, None] + even[:, None] + np.stack([odd, -odd], axis=1)
        inside = (np.abs(ends - middle) <= middle).all(axis=(1, 3))[..., None]
        values = np.stack([sample(layer, ends - origin) for layer in layers], axis=-1)
        gap = (values[:, 0] - values[:, 1]) * inside
        # Light that changes across the window is fitted too, or it would pull the corner.
        shading = _WINDOW * values[..., :1].mean(axis=1) * inside
        slopes = np.concatenate([gap[..., 1:], shading], axis=2)
        across = slopes.transpose(0, 2, 1)
        step = np.linalg.solve(across @ slopes + 1e-3 * np.eye(4), across @ gap[..., :1])
        moved -= step[:, :2, 0]
    stayed_near = np.linalg.norm(moved - pixels, axis=1) < np.maximum(0.3 * reach_px, 1.5)
    symmetric = gap[..., 0].std(axis=1) < 0.6 * values[..., 0].std(axis=(1, 2))
    both_arms_seen = inside.reshape(len(moved), 2, -1).mean(axis=2).min(axis=1) > 0.15
    good = stayed_near & symmetric & both_arms_seen
    if good.sum() < MIN_CORNERS:
        return None
    steepest = np.linalg.norm(values[..., 1:], axis=3).max(axis=2).min(axis=1)
    diagonals, _ = _local_shape(pixels, squares, _DIAGONALS)
    contrast = np.ptp(sample(smooth, moved[:, None] + diagonals - origin), axis=1)
    blur = np.median((contrast / (steepest + 1e-6))[good])
    return Corners(moved[good], squares[good] - squares[good].min(axis=0), float(blur))
