"""Fit every lens model to the corners, with no first guess, and keep the one that predicts best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from hereabouts.calibration.adjust import (
    Estimate,
    Goal,
    Views,
    adjust,
    focal_uncertainty,
    poses_from_rays,
)
from hereabouts.calibration.corners import Corners
from hereabouts.calibration.limits import MIN_CORNERS, MIN_VIEWS
from hereabouts.device.lenses.file import tolerable_rms_px
from hereabouts.models.arrays import Bools, Floats, Size
from hereabouts.models.lens import Circle, Lens, Model

_FOLDS = 4
# A model with more coefficients must predict held-out views better by this share.
_WORTHWHILE = 0.005
_CLOSE = 1.2  # times the least error; models further off are not cross-validated
_BAD_CORNER, _BAD_VIEW = 8, 4  # times the median error of its view, and of all views
_MAX_FOCAL_DOUBT = 0.02
_MIN_SPREAD = 0.4  # of the way from the centre to the picture's edge
# Each model with its starting coefficients, simplest first.
_CANDIDATES: list[tuple[Model, tuple[float, ...]]] = [
    ("equidistant", ()),
    ("equisolid", ()),
    ("stereographic", ()),
    ("orthographic", ()),
    ("pinhole", ()),
    ("division", (-0.3,)),
    *(("kannala_brandt", (0.0,) * terms) for terms in (1, 2, 3, 4)),
]


class FitError(Exception):
    """The views do not give a lens that can be trusted. The message says why and what to do."""


@dataclass(frozen=True)
class Fit:
    lens: Lens
    view_rms_px: Floats  # (V,) of every view offered; for a dropped one, at the time it was dropped
    kept: Bools  # (V,)
    pixels: Floats  # (N, 2) the corners that were used
    errors_px: Floats  # (N, 2)
    held_out_px: float  # the error on views that the lens was not fitted to


def fit_lens(found: Sequence[Corners], size: Size, circle: Circle | None = None) -> Fit:
    """Fit a lens to views of a board. Raises FitError rather than return a poor one."""
    frame = structs.replace(Lens.from_fov(size, 90), circle_px=circle)
    views = Views.of(found)
    estimate = _first_estimate(views, frame)
    estimate, views, kept, view_rms = _without_outliers(estimate, views, size)
    _check(estimate, views, frame)
    fits = [_fitted(model, start, estimate, views, frame) for model, start in _CANDIDATES]
    sound = [(fit, goal) for fit, goal in fits if not _lens(fit, frame).turns_back]
    misses = [float(views.rms(fit.errors(views))) for fit, _ in sound]
    least, flexible = min(misses, default=np.inf), float(views.rms(estimate.errors(views)))
    if least > min(tolerable_rms_px(size), 1.5 * flexible + 0.05):
        raise FitError(
            "every lens that fits these views turns back inside the image. Add views with the "
            "board at the edges and corners of the picture."
        )
    close = [pair for pair, miss in zip(sound, misses, strict=True) if miss <= _CLOSE * least]
    scores = np.array([_held_out(fit, views, goal) for fit, goal in close])
    simplest = int(np.argmax(scores <= (1 + _WORTHWHILE) * scores.min()))
    best = close[simplest][0]
    errors = best.errors(views)
    rms = float(views.rms(errors))
    view_rms[kept] = views.rms(errors, axis=1)
    return Fit(
        structs.replace(_lens(best, frame), rms_px=round(rms, 4)),
        view_rms,
        kept,
        views.pixels[views.used],
        errors[views.used],
        float(scores[simplest]),
    )


def _lens(estimate: Estimate, frame: Lens) -> Lens:
    fx, fy, cx, cy, *coefficients = estimate.intrinsics.tolist()
    if estimate.model == "kannala_brandt":
        coefficients += [0.0] * (4 - len(coefficients))
    focal = abs(fx), abs(fy)
    return Lens(
        estimate.model, frame.image_size, focal, (cx, cy), tuple(coefficients), frame.circle_px
    )


def _first_estimate(views: Views, frame: Lens) -> Estimate:
    """Try focal lengths from a 300 to a 15 degree view, then refine the best on a flexible lens."""
    centre = frame.circle_px[:2] if frame.circle_px else frame.centre_px

    def guess(focal: float) -> Estimate:
        lens = structs.replace(frame, focal_px=(focal, focal), centre_px=centre)
        poses = poses_from_rays(views, lens.rays(views.pixels))
        return Estimate("kannala_brandt", np.array([focal, focal, *centre, 0]), poses)

    focals = np.geomspace(min(frame.image_size) / 5, 4 * max(frame.image_size), 24)
    estimate = min(map(guess, focals), key=lambda e: np.median(views.rms(e.errors(views), axis=1)))
    for _ in range(2):  # each round frees one more coefficient
        estimate = _reposed(adjust(estimate, views, _robust(estimate, views)), views, frame)
        estimate = replace(estimate, intrinsics=np.append(estimate.intrinsics, 0))
    return estimate


def _robust(estimate: Estimate, views: Views) -> Goal:
    lengths = np.linalg.norm(estimate.errors(views), axis=2)[views.used]
    return Goal(robust_px=3 * float(np.median(lengths)) + 0.05)


def _reposed(estimate: Estimate, views: Views, frame: Lens) -> Estimate:
    """Solve the poses afresh, since one begun with a wrong lens can stick in its mirror image."""
    poses = poses_from_rays(views, _lens(estimate, frame).rays(views.pixels))
    fresh = adjust(replace(estimate, camera_from_board=poses), views, Goal(free_lens=False))
    better = views.rms(fresh.errors(views), axis=1) < views.rms(estimate.errors(views), axis=1)
    poses = np.where(better[:, None, None], fresh.camera_from_board, estimate.camera_from_board)
    return replace(estimate, camera_from_board=poses)


def _without_outliers(
    estimate: Estimate, views: Views, size: Size
) -> tuple[Estimate, Views, Bools, Floats]:
    """Drop corners far worse than their view's, then views far worse than the rest."""
    estimate = adjust(estimate, views, _robust(estimate, views))
    errors = estimate.errors(views)
    lengths = np.where(views.used, np.linalg.norm(errors, axis=2), np.nan)
    usual = np.nanmedian(lengths, axis=1, keepdims=True)
    views = replace(views, used=lengths < np.maximum(_BAD_CORNER * usual, tolerable_rms_px(size)))
    view_rms = views.rms(errors, axis=1)
    kept = view_rms < max(_BAD_VIEW * np.median(view_rms), tolerable_rms_px(size))
    kept &= views.used.sum(axis=1) >= MIN_CORNERS * 0.75
    if kept.sum() < MIN_VIEWS:
        raise FitError(
            f"only {kept.sum()} views agree on a lens, and {MIN_VIEWS} are needed. Take 15 or more."
        )
    views = views[kept]
    return adjust(estimate.of_views(kept), views), views, kept, view_rms


def _check(estimate: Estimate, views: Views, frame: Lens) -> None:
    """Refuse a poor fit, and a close one that many different lenses would match as well."""
    rms, limit = float(views.rms(estimate.errors(views))), tolerable_rms_px(frame.image_size)
    if rms > limit:
        raise FitError(
            f"the best lens misses the corners by {rms:.1f} px, past the limit of {limit:.1f}. "
            "Keep the board flat and its squares square, hold still for each view, use one "
            "camera, and turn off stabilisation, zoom and autofocus."
        )
    # A bent board or a rolling shutter errs alike over a whole view, which more corners don't cure.
    if focal_uncertainty(estimate, views) * max(rms, 0.1) > _MAX_FOCAL_DOUBT:
        raise FitError(
            "these views leave the focal length uncertain. Come closer, and tilt the board by "
            "30 to 45 degrees in different directions."
        )
    lens = _lens(estimate, frame)
    seen = np.linalg.norm((views.pixels[views.used] - lens.centre_px) / lens.focal_px, axis=1)
    if seen.max() < _MIN_SPREAD * lens.rim_radius:
        raise FitError(
            "the board stays near the middle of the picture, which says little about a wide "
            "lens. Add views with the board at the edges and corners."
        )


def _fitted(
    model: Model, start: tuple[float, ...], estimate: Estimate, views: Views, frame: Lens
) -> tuple[Estimate, Goal]:
    """Fit one model. If it turns back where no corner was seen, pull it onward there."""
    fit = replace(estimate, model=model, intrinsics=np.append(estimate.intrinsics[:4], start))
    hopeful = views.rms(fit.errors(views)) < 0.1 * max(frame.image_size)
    if model == "kannala_brandt" or hopeful:
        fit = adjust(fit, views)
    goal = Goal()
    if model == "kannala_brandt" and len(start) > 1:
        # Carry the curve straight on from the outer corners to the rim, and pull ever harder.
        points = estimate.points(views)[views.used]
        angles = np.arctan2(np.hypot(points[:, 0], points[:, 1]), points[:, 2])
        inner, outer = np.percentile(angles, [70, 98])
        low, high = fit.radius_at(np.array([inner, outer]))
        rim = _lens(fit, frame).rim_radius
        at_rim = min(outer + (rim - high) * (outer - inner) / (high - low), np.pi)
        for weight in np.geomspace(1, 1e4, 9):
            if not _lens(fit, frame).turns_back:
                break
            goal = Goal(anchor=(at_rim, 1.02 * rim, weight))
            fit = adjust(fit, views, goal)
    return fit, goal


def _held_out(estimate: Estimate, views: Views, goal: Goal) -> float:
    """Return the error on views that the lens was not fitted to; only their poses are."""
    errors = np.zeros_like(views.pixels)
    for fold in range(_FOLDS):
        held = np.arange(len(errors)) % _FOLDS == fold
        trained = adjust(estimate.of_views(~held), views[~held], goal)
        unseen = replace(estimate.of_views(held), intrinsics=trained.intrinsics)
        errors[held] = adjust(unseen, views[held], Goal(free_lens=False)).errors(views[held])
    return float(views.rms(errors))
