"""How the head moved between two frames, from the optical flow of a few dozen patches."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.lens import Lens

_FLOW_PIXELS = 96 * 72  # of the pictures that are compared
_PATCHES = 36
_PATCH_PX = 8
_MIN_PATCHES = 6
_HYPOTHESES = 24  # each is the rotation of three patches drawn at random
# Flow errors, in pixels of that size: from sensor noise, and from the parallax of a walking wearer.
_NOISE_PX = 0.05
_PARALLAX_PX = 3.0
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_DARK_LEVEL = 12  # of 255
_ANOTHER_VIEW = 0.12  # mean difference at equal brightness, over that brightness
# vector @ _CROSS, as 3x3, is the matrix that takes g to g x vector.
_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).transpose(0, 2, 1)
_TERMS = [np.dstack([_CROSS, sign * np.eye(3)]).reshape(3, 12) for sign in (1, -1)]
_RIDGE, _ONES = 1e-9 * np.eye(4).ravel(), np.ones(3)


@dataclass(frozen=True)
class Motion:
    elapsed_s: float  # between the two frames; 0 where nothing was measured
    # (3, 3): takes a fixed point's earlier ray to its later one. None if too little was followed.
    after_from_before: Floats | None
    jumped: bool = False  # too little was followed because the view is another, not a blank one
    parallax_rad: float = 0.0  # the median length of `residuals`
    # (N, 3) each: where the followed patches now lie, and the part of their shift that the rotation
    # does not explain. Walking leaves such a residual all over the view, and a hand in part of it.
    rays: Floats = field(default_factory=lambda: np.empty((0, 3)))
    residuals: Floats = field(default_factory=lambda: np.empty((0, 3)))


NO_MOTION = Motion(0.0, np.eye(3))


class MotionMeter:
    """Measures rotation, ignoring whatever moves by itself in part of the view."""

    def __init__(self, lens: Lens) -> None:
        width, height = lens.image_size
        scale = (_FLOW_PIXELS / (width * height)) ** 0.5
        self._size = (round(width * scale), round(height * scale))
        self._lens = lens.resized(self._size)
        self._pixel_rad = 1 / self._lens.focal_px[0]
        # The rim of a circular image never moves, so patches keep clear of it.
        margin = np.ones((_PATCH_PX + 3,) * 2, np.uint8)
        usable = cv2.erode(self._lens.mask().astype(np.uint8), margin, borderValue=(0,))
        step = max(round((usable.sum() / _PATCHES) ** 0.5), 1)
        ys, xs = np.nonzero(usable)
        on_grid = ((xs - self._size[0] // 2) % step == 0) & ((ys - self._size[1] // 2) % step == 0)
        self._points = np.stack([xs, ys], axis=-1)[on_grid].astype(np.float32)
        self._rays = self._lens.rays(self._points)
        # By the number of patches followed: how often each hypothesis draws each of them.
        draws = np.random.default_rng(0).random((_HYPOTHESES, 3))
        self._draws = {
            count: np.eye(count)[(draws * count).astype(int)].sum(axis=1)
            for count in range(_MIN_PATCHES, len(self._points) + 1)
        }
        self._last: tuple[float, Image] | None = None

    def update(self, t: float, image: Image) -> Motion:
        """Return the motion since the last frame that was given."""
        last, self._last = self._last, (t, self.sketch(image))
        return self.between(last[1], self._last[1], t - last[0]) if last else NO_MOTION

    def sketch(self, image: Image) -> Image:
        """Return a small grey copy of a B, G, R frame of any size, in the lens's shape."""
        size = 2 * self._size[0], 2 * self._size[1]
        return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size)

    def between(self, before: Image, after: Image, elapsed_s: float = 0.0) -> Motion:
        """Return the motion from one sketch to another."""
        before, after = cv2.resize(before, self._size), cv2.resize(after, self._size)
        level, level_after = cv2.mean(before)[0], cv2.mean(after)[0]
        # Flow assumes constant brightness, which flicker and automatic exposure break.
        after = cv2.convertScaleAbs(after, alpha=level / max(level_after, 1))
        if motion := self._follow(before, after, elapsed_s):
            return motion
        lit = min(level, level_after) >= _DARK_LEVEL
        differs = cv2.mean(cv2.absdiff(before, after))[0] > _ANOTHER_VIEW * level
        return Motion(elapsed_s, None, jumped=lit and differs)

    def _follow(self, before: Image, after: Image, elapsed_s: float) -> Motion | None:
        if len(self._points) < _MIN_PATCHES:
            return None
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
        earlier, rays = self._rays[kept], rays[kept]
        if len(rays) < _MIN_PATCHES:
            return None
        gibbs = self._fit(earlier, rays)
        tangent = max(math.hypot(*gibbs.tolist()), 1e-12)
        rotation = cv2.Rodrigues(gibbs * (2 * math.atan(tangent) / tangent))[0]
        residuals = rays - earlier @ rotation.T
        misses_rad = sorted(math.hypot(*residual) for residual in residuals.tolist())
        if misses_rad[_MIN_PATCHES - 1] >= _PARALLAX_PX * self._pixel_rad:
            return None
        return Motion(elapsed_s, rotation, False, misses_rad[len(rays) // 2], rays, residuals)

    def _fit(self, before: Floats, after: Floats) -> Floats:
        """Return the Gibbs vector g of the best rotation.

        With g = axis * tan(angle / 2), after - before = g x (after + before) holds exactly and is
        linear in g, so every hypothesis and refinement is a 3x3 solve.
        """
        count = len(before)
        # Each patch's three equations, as rows of three factors and a right-hand side.
        rows = (after @ _TERMS[0] + before @ _TERMS[1]).reshape(count, 3, 4)
        terms = (rows.transpose(0, 2, 1) @ rows).reshape(count, 16)
        sums = (self._draws[count] @ terms + _RIDGE).reshape(-1, 4, 4)
        gibbs = np.linalg.solve(sums[:, :3, :3], sums[:, :3, 3:])[..., 0]
        misses = gibbs @ rows[..., :3].reshape(-1, 3).T - rows[..., 3].ravel()
        # The logarithm prefers patches that agree exactly, as a still room's do, to a larger
        # number that agree roughly, as those on a television may.
        floor = (_NOISE_PX * self._pixel_rad) ** 2
        squares = (misses * misses).reshape(-1, count, 3) @ _ONES
        squares = squares[np.log(squares + floor).sum(axis=1).argmin()]
        # Then all patches are fitted, each weighed by how well it agrees with that hypothesis.
        spread = floor + sorted(squares.tolist())[count // 3] * 4
        sums = ((spread / (squares + spread)) ** 2 @ terms + _RIDGE).reshape(4, 4)
        return cv2.solve(sums[:3, :3], sums[:3, 3:])[1][:, 0]
