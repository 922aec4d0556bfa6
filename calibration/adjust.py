"""Least squares over a lens and the poses of a flat board.

Each pose touches only its own view, so eliminating the poses leaves a system of at most eight
unknowns, and a step's cost grows linearly with the views. A general solver's grows with the cube.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from hereabouts.calibration.corners import Corners
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.lens import Model, radius_at

_LOST_PX = 1e3  # the error of a corner that the model cannot project
_NUDGE = 1e-6  # for derivatives by differences
_MAX_STEPS, _SETTLED = 60, 1e-5  # the second is a share of the cost


@dataclass(frozen=True)
class Views:
    """Corners of V views, padded to M each."""

    pixels: Floats  # (V, M, 2)
    points: Floats  # (V, M, 3) on the board, in squares from the middle of those seen
    used: Bools  # (V, M)

    @classmethod
    def of(cls, found: Sequence[Corners]) -> "Views":
        counts = np.array([len(corners.pixels) for corners in found])
        most = counts.max()
        pixels = [np.resize(corners.pixels, (most, 2)) for corners in found]
        places = [np.resize(c.squares - c.squares.mean(axis=0), (most, 2)) for c in found]
        points = np.pad(places, [(0, 0), (0, 0), (0, 1)])
        return cls(np.array(pixels, float), points, np.arange(most) < counts[:, None])

    def __getitem__(self, chosen: Bools) -> "Views":
        return Views(self.pixels[chosen], self.points[chosen], self.used[chosen])

    def rms(self, errors: Floats, axis: int | None = None) -> Floats:
        """Reduce (V, M, 2) errors to the root mean square of their lengths."""
        squares = (errors**2).sum(axis=2) * self.used
        return np.sqrt(squares.sum(axis) / np.maximum(self.used.sum(axis), 1))


@dataclass(frozen=True)
class Estimate:
    model: Model
    intrinsics: Floats  # fx, fy, cx, cy, then as many coefficients as are being fitted
    camera_from_board: Floats  # (V, 3, 4)

    def radius_at(self, angle_rad: Floats) -> Floats:
        return radius_at(self.model, tuple(self.intrinsics[4:]), angle_rad)

    def points(self, views: Views) -> Floats:
        """Return the (V, M, 3) corners in the camera's frame."""
        poses = self.camera_from_board
        return views.points @ poses[..., :3].transpose(0, 2, 1) + poses[:, None, :, 3]

    def project(self, points: Floats) -> Floats:
        x, y, z = np.moveaxis(points, -1, 0)
        sideways = np.sqrt(x * x + y * y) + 1e-12
        scale = self.radius_at(np.arctan2(sideways, z)) / sideways
        fx, fy, cx, cy = self.intrinsics[:4]
        return np.stack([x * scale * fx + cx, y * scale * fy + cy], axis=-1)

    def errors(self, views: Views) -> Floats:
        """Return (V, M, 2) pixels from where each corner was seen to where it is projected."""
        return np.nan_to_num(self.project(self.points(views)) - views.pixels, nan=_LOST_PX)

    def of_views(self, chosen: Bools) -> "Estimate":
        return replace(self, camera_from_board=self.camera_from_board[chosen])


def poses_from_rays(views: Views, rays: Floats) -> Floats:
    """Solve each pose linearly from (V, M, 3) unit rays, which may point behind the camera."""
    rays = np.nan_to_num(rays) * views.used[..., None]
    size = views.points.std(axis=1).max(axis=1)[:, None, None]
    flat = views.points / size + (0, 0, 1)
    # The homography that takes board points nearest to their rays is the least eigenvector.
    across = (rays**2).sum(axis=2)[..., None, None] * np.eye(3) - rays[..., None] * rays[:, :, None]
    outer = flat[..., None] * flat[:, :, None]
    normal = np.einsum("vmij,vmkl->vikjl", across, outer, optimize=True).reshape(-1, 9, 9)
    homography = np.linalg.eigh(normal)[1][..., 0].reshape(-1, 3, 3)
    ahead = np.einsum("vmi,vmi->v", rays, flat @ homography.transpose(0, 2, 1))
    homography *= np.where(ahead < 0, -1, 1)[:, None, None]
    # Its first two columns are the board's axes, once made square and of length 1.
    left, scales, right = np.linalg.svd(homography[..., :2] / size, full_matrices=False)
    x, y = np.moveaxis(left @ right, -1, 0)
    shift = homography[..., 2] / (scales.mean(axis=1, keepdims=True) + 1e-12)
    return np.stack([x, y, np.cross(x, y), shift], axis=-1)


@dataclass(frozen=True)
class Goal:
    """What to minimise besides the plain squared error."""

    free_lens: bool = True
    robust_px: float = np.inf  # errors well past this count for little
    anchor: tuple[float, float, float] = (0, 0, 0)  # an angle, its wanted radius, and a weight

    def weights(self, views: Views, errors: Floats) -> Floats:
        return views.used / (1 + (errors**2).sum(axis=2) / self.robust_px**2)

    def pull(self, estimate: Estimate) -> float:
        angle, radius, weight = self.anchor
        return weight * float(estimate.radius_at(np.asarray(angle)) - radius)

    def cost(self, estimate: Estimate, views: Views) -> float:
        squares = (estimate.errors(views) ** 2).sum(axis=2)[views.used]
        if np.isfinite(self.robust_px):
            squares = self.robust_px**2 * np.log1p(squares / self.robust_px**2)
        return float(squares.sum()) + self.pull(estimate) ** 2


_PLAIN = Goal()


def adjust(estimate: Estimate, views: Views, goal: Goal = _PLAIN) -> Estimate:
    """Run Levenberg-Marquardt to convergence."""
    cost, damping = goal.cost(estimate, views), 1e-6
    for _ in range(_MAX_STEPS):
        normal = _normal_equations(estimate, views, goal)
        while damping < 1e6:
            trial = _step(estimate, normal, damping)
            if (lower := goal.cost(trial, views)) <= cost:
                break
            damping *= 10
        else:
            break
        estimate, gain, cost, damping = trial, cost - lower, lower, damping / 10
        if gain <= _SETTLED * cost:
            break
    return estimate


def focal_uncertainty(estimate: Estimate, views: Views) -> float:
    """Return the standard error of the focal length, as a share of it, per pixel of noise."""
    reduced, _ = _without_poses(_normal_equations(estimate, views, _PLAIN), 1e-12)
    return float(np.sqrt(abs(np.linalg.inv(reduced[:, :-1])[0, 0])) / estimate.intrinsics[0])


def _normal_equations(estimate: Estimate, views: Views, goal: Goal) -> Floats:
    """Return (V, K, K + 1): J'J beside J'e, for six pose unknowns and then the lens's."""
    points = estimate.points(views)
    pixels = estimate.project(points)
    by_point = [estimate.project(points + nudge) - pixels for nudge in _NUDGE * np.eye(3)]
    arms = np.moveaxis(points - estimate.camera_from_board[:, None, :, 3], -1, 0)[..., None]
    by_turn = [arms[j] * by_point[k] - arms[k] * by_point[j] for j, k in [(1, 2), (2, 0), (0, 1)]]
    nudges = _NUDGE * np.eye(len(estimate.intrinsics) if goal.free_lens else 0)
    nudged = [replace(estimate, intrinsics=estimate.intrinsics + nudge) for nudge in nudges]
    by_lens = [other.project(points) - pixels for other in nudged]
    errors = pixels - views.pixels
    rows = np.stack([*by_turn, *by_point, *by_lens, errors * _NUDGE], axis=1)
    rows *= np.sqrt(goal.weights(views, errors))[:, None, :, None] / _NUDGE
    rows[np.isnan(rows)] = 0
    rows = rows.reshape(*rows.shape[:2], -1)
    normal = rows[:, :-1] @ rows.transpose(0, 2, 1)
    pull = goal.pull(estimate)
    slopes = [(goal.pull(other) - pull) / _NUDGE for other in nudged]
    normal[0, 6:, 6:] += np.outer(slopes, [*slopes, pull])
    return normal


def _without_poses(normal: Floats, damping: float) -> tuple[Floats, Floats]:
    """Return the lens's own system (the Schur complement), and how each pose follows from it."""
    diagonal = np.eye(*normal.shape[1:])
    normal = normal * (1 + damping * diagonal) + 1e-12 * diagonal
    following = np.linalg.solve(normal[:, :6, :6], normal[:, :6, 6:])
    return (normal[:, 6:, 6:] - normal[:, 6:, :6] @ following).sum(axis=0), following


def _step(estimate: Estimate, normal: Floats, damping: float) -> Estimate:
    reduced, following = _without_poses(normal, damping)
    lens_step = -np.linalg.solve(reduced[:, :-1], reduced[:, -1])
    pose_steps = -following @ np.append(lens_step, 1)
    poses = estimate.camera_from_board.copy()
    poses[..., :3] = Rotation.from_rotvec(pose_steps[:, :3]).as_matrix() @ poses[..., :3]
    poses[..., 3] += pose_steps[:, 3:]
    intrinsics = estimate.intrinsics + lens_step if len(lens_step) else estimate.intrinsics
    return Estimate(estimate.model, intrinsics, poses)
