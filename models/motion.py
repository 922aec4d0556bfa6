"""How the head turned between two frames, from the optical flow of a few dozen patches."""

from dataclasses import dataclass

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.lens import Lens

_GLIMPSE_PIXELS = 96 * 72
_PATCHES = 36
_PATCH_PX = 8
_MIN_PATCHES = 6
_HYPOTHESES = 24  # each is the rotation of three patches drawn at random
# Flow errors, in glimpse pixels: from sensor noise, and from the parallax of a walking wearer.
_NOISE_PX = 0.05
_PARALLAX_PX = 3.0
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
# vector @ _CROSS, as 3x3, is the matrix that takes g to g x vector.
_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).transpose(0, 2, 1).reshape(3, 9)


@dataclass(frozen=True)
class Turn:
    after_from_before: Floats  # (3, 3): takes a fixed point's earlier ray to its later one
    angle_rad: float


class MotionMeter:
    """Measure rotation between glimpses, ignoring whatever moves by itself in part of the view."""

    def __init__(self, lens: Lens) -> None:
        width, height = lens.image_size
        scale = (_GLIMPSE_PIXELS / (width * height)) ** 0.5
        self.size = (round(width * scale), round(height * scale))
        self._lens = lens.resized(self.size)
        self._pixel_rad = 1 / self._lens.focal_px[0]
        # The rim of a circular image never moves, so patches keep clear of it.
        margin = np.ones((_PATCH_PX + 3,) * 2, np.uint8)
        usable = cv2.erode(self._lens.mask().astype(np.uint8), margin, borderValue=(0,))
        step = max(round((usable.sum() / _PATCHES) ** 0.5), 1)
        ys, xs = np.nonzero(usable)
        on_grid = ((xs - self.size[0] // 2) % step == 0) & ((ys - self.size[1] // 2) % step == 0)
        self._points = np.stack([xs, ys], axis=-1)[on_grid].astype(np.float32)
        self._rays = self._lens.rays(self._points)
        self._draws = np.random.default_rng(0).random((_HYPOTHESES, 3))

    def glimpse(self, image: Image) -> Image:
        """Shrink a colour or grey frame of any size to the grey image that `turn` compares."""
        width, height = self.size
        if image.shape[1] > 2 * width:
            image = cv2.resize(image, (2 * width, 2 * height))
        if image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.resize(image, self.size, interpolation=cv2.INTER_AREA)

    def turn(self, before: Image, after: Image) -> Turn | None:
        """Return the turn between two glimpses, or None if they are blank or share too little."""
        if len(self._points) < _MIN_PATCHES:
            return None
        # Flow assumes constant brightness, which flicker and automatic exposure break.
        after = cv2.convertScaleAbs(after, alpha=cv2.mean(before)[0] / max(cv2.mean(after)[0], 1))
        moved, found, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            before,
            after,
            self._points,
            None,
            winSize=(_PATCH_PX, _PATCH_PX),
            maxLevel=3,
            criteria=_FLOW_STOP,
            minEigThreshold=5e-4,
        )
        rays = self._lens.rays(moved)
        kept = (found[:, 0] == 1) & np.isfinite(rays[:, 2])
        if np.count_nonzero(kept) < _MIN_PATCHES:
            return None
        gibbs, misses_rad = self._fit(self._rays[kept], rays[kept])
        if np.count_nonzero(misses_rad < _PARALLAX_PX * self._pixel_rad) < _MIN_PATCHES:
            return None
        tangent = float(gibbs @ gibbs) ** 0.5
        angle = 2 * float(np.arctan(tangent))
        rotation = cv2.Rodrigues(gibbs * (angle / max(tangent, 1e-12)))[0]
        return Turn(rotation, angle)

    def _fit(self, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        """Return the Gibbs vector g of the best rotation, and how far it misses each ray.

        With g = axis * tan(angle / 2), after - before = g x (after + before) holds exactly and is
        linear in g, so every hypothesis and refinement is a 3x3 solve.
        """
        count = len(before)
        design, shifts = ((after + before) @ _CROSS).reshape(count, 3, 3), after - before
        terms = design.transpose(0, 2, 1) @ np.concatenate([design, shifts[..., None]], axis=2)
        design, shifts = design.reshape(-1, 3), shifts.reshape(-1, 1)

        def solve(sums: Floats) -> tuple[Floats, Floats]:
            gibbs = np.linalg.solve(sums[..., :3] + 1e-9 * np.eye(3), sums[..., 3:])[..., 0]
            return gibbs, ((design @ gibbs.T - shifts) ** 2).reshape(count, 3, -1).sum(axis=1)

        gibbs, squares = solve(terms[(self._draws * count).astype(int)].sum(axis=1))
        # The logarithm prefers patches that agree exactly, as a still room's do, to a larger
        # number that agree roughly, as those on a television may.
        floor = (_NOISE_PX * self._pixel_rad) ** 2
        squares = squares[:, [np.log(squares + floor).sum(axis=0).argmin()]]
        # Then all patches are fitted, each weighed by how well it agrees with that hypothesis.
        spread = floor + np.partition(squares[:, 0], count // 3)[count // 3] * 4
        weights = (spread / (squares + spread)) ** 2
        gibbs, squares = solve((weights.T @ terms.reshape(count, 12)).reshape(1, 3, 4))
        return gibbs[0], np.sqrt(squares[:, 0])
