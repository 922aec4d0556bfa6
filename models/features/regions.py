"""Affine regions, which absorb a lens's local distortion with no calibration (appendix A.4)."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.features.checks import check_8_bit_grey, check_choice
from hereabouts.models.features.sampling import peak_offset, sample

Detector = Literal["mser", "harris", "hessian"]

_BASE_SIGMA = 1.6
_PER_OCTAVE = 3
_MIN_RESPONSE = {"hessian": 40.0, "harris": 250.0}  # in grey levels squared, and to the fourth
_RADIUS_SIGMAS = 3
_PATCH = np.stack(np.meshgrid(*[np.linspace(-4, 4, 19, dtype=np.float32)] * 2), axis=-1)  # sigmas
_WINDOW = np.exp(-(_PATCH[1:-1, 1:-1] ** 2).sum(axis=-1) / (2 * 1.8**2))
_MAX_ELONGATION, _MAX_STRETCHES = 6, 16
_ROUND = 0.9  # the weaker gradient direction over the stronger, when a patch has settled


@dataclass(frozen=True)
class Regions:
    """Ellipses: the points `centre + shape @ u` for every unit vector u."""

    centres_px: Floats  # (N, 2)
    shapes_px: Floats  # (N, 2, 2)


def find_regions(grey: Image, detector: Detector = "mser", limit: int = 2000) -> Regions:
    """Return at most `limit` regions of a grey uint8 image, the strongest where there are more."""
    check_8_bit_grey(grey)
    check_choice(detector, Detector)
    if limit < 1:
        raise HereaboutsError(f"A limit of {limit} regions leaves none. Give 1 or more.")
    return _mser(grey, limit) if detector == "mser" else _adapted_points(grey, detector, limit)


def _mser(grey: Image, limit: int) -> Regions:
    """Give each stable region the ellipse of the same moments; the largest count as strongest."""
    detector = cv2.MSER.create(delta=5, min_area=30, max_area=grey.size // 50 + 31)
    areas = sorted(detector.detectRegions(grey)[0], key=len, reverse=True)
    sizes, centres = np.zeros(len(areas)), np.zeros((len(areas), 2))
    moments: list[Floats] = []
    for area in areas:
        x, y = np.array(np.transpose(area), float, order="C")
        centre, kept = (x.mean(), y.mean()), len(moments)
        # Nested regions of nearly one size are one feature.
        near = ((centres[:kept] - centre) ** 2).sum(axis=1) < len(area) / 16
        if not (near & (sizes[:kept] < 1.5 * len(area))).any():
            sizes[kept], centres[kept] = len(area), centre
            moments.append(np.cov(x, y) + np.eye(2) / 12)  # a pixel has an extent of its own
        if len(moments) == limit:
            break
    shapes = 2 * np.linalg.cholesky(np.reshape(moments, (-1, 2, 2)))
    return Regions(centres[: len(shapes)], shapes)


def _adapted_points(grey: Image, detector: Detector, limit: int) -> Regions:
    """Find points in scale space, then each one's shape."""
    sigmas = _BASE_SIGMA * 2 ** (np.arange(_PER_OCTAVE + 2) / _PER_OCTAVE)
    octaves: list[Floats] = []
    image: Floats = grey.astype(np.float32)
    found, blur = [], 0.5  # rows of x, y, sigma, response and octave
    while min(image.shape) >= 16:
        levels = [cv2.GaussianBlur(image, (0, 0), np.sqrt(s**2 - blur**2)) for s in sigmas]
        found.append(np.insert(_peaks(levels, sigmas, detector), 4, len(octaves), axis=1))
        octaves.append(levels[0])
        image, blur = cv2.GaussianBlur(image, (0, 0), np.sqrt(4 - blur**2))[::2, ::2], 1.0
    points = np.concatenate(found)
    points = points[np.argsort(-points[:, 3])[:limit]]
    centres, shapes = [], []
    for octave, image in enumerate(octaves):
        here = points[points[:, 4] == octave]
        shape = _adapted(image, here[:, :2], here[:, 2])
        settled = np.isfinite(shape).all(axis=(1, 2))
        centres.append(here[settled, :2] * 2**octave)
        shapes.append(shape[settled] * 2**octave * _RADIUS_SIGMAS)
    return Regions(np.concatenate(centres), np.concatenate(shapes))


def _peaks(levels: list[Floats], sigmas: Floats, detector: Detector) -> Floats:
    """Return rows of x, y, sigma and response, at the scale where the Laplacian peaks."""
    laplacians = [
        np.abs(cv2.Laplacian(level, -1)) * s**2 for level, s in zip(levels, sigmas, strict=True)
    ]
    rows = []
    for index in range(1, _PER_OCTAVE + 1):
        response = _response(levels[index], float(sigmas[index]), detector)
        below, middle, above = laplacians[index - 1 : index + 2]
        peak = response >= cv2.dilate(response, np.ones((3, 3), np.uint8))
        peak &= (response > _MIN_RESPONSE[detector]) & (middle > below) & (middle > above)
        y, x = np.add(np.nonzero(peak[2:-2, 2:-2]), 2)
        value = response[y, x]
        scale = 2 ** (peak_offset(below[y, x], middle[y, x], above[y, x]) / _PER_OCTAVE)
        dx = peak_offset(response[y, x - 1], value, response[y, x + 1])
        dy = peak_offset(response[y - 1, x], value, response[y + 1, x])
        rows.append(np.column_stack([x + dx, y + dy, sigmas[index] * scale, value]))
    return np.concatenate(rows)


def _response(level: Floats, sigma: float, detector: Detector) -> Floats:
    def derivative(dx: int, dy: int, scale: float) -> Floats:
        return cv2.Sobel(level, -1, dx, dy, scale=scale)

    if detector == "hessian":
        xx, xy, yy = (derivative(*order, sigma**2 / 4) for order in [(2, 0), (1, 1), (0, 2)])
        return xx * yy - xy * xy
    x, y = derivative(1, 0, sigma / 8), derivative(0, 1, sigma / 8)
    xx, xy, yy = (cv2.GaussianBlur(term, (0, 0), 1.4 * sigma) for term in (x * x, x * y, y * y))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def _adapted(image: Floats, centres: Floats, sigmas: Floats) -> Floats:
    """Stretch each patch until its gradients point all ways alike; NaN if they never do."""
    shapes = sigmas[:, None, None] * np.eye(2)
    settled = np.full_like(shapes, np.nan)
    active = np.arange(len(centres))
    for _ in range(_MAX_STRETCHES):
        offsets = _PATCH @ shapes[active, None].transpose(0, 1, 3, 2)
        patches = sample(image, centres[active, None, None] + offsets)
        slopes = np.stack([np.gradient(patches, axis=axis) for axis in (2, 1)], axis=1)
        slopes = slopes[..., 1:-1, 1:-1].reshape(len(active), 2, _WINDOW.size)
        strengths, axes = np.linalg.eigh((slopes * _WINDOW.ravel()) @ slopes.transpose(0, 2, 1))
        ratio = (np.abs(strengths[:, 0]) + 1e-9) / (strengths[:, 1] + 1e-9)
        shapes[active] = shapes[active] @ (axes * ratio[:, None, None] ** np.array([-0.25, 0.25]))
        done = ratio > _ROUND
        settled[active[done]] = shapes[active[done]]
        elongation = (shapes[active] ** 2).sum(axis=(1, 2)) / sigmas[active] ** 2
        active = active[~done & (elongation < _MAX_ELONGATION)]
    return settled
