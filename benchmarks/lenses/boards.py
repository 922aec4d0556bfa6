"""Render boards through a known lens."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from hereabouts.calibration.board import board_image
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.features.charts import chart_axes
from hereabouts.models.features.sampling import sample
from hereabouts.models.lens import Lens

BOARD = (9, 6)
_SQUARE_PX = 60

# A 200 degree circular fisheye, off centre, that follows none of the ideal projections.
LENS_200 = Lens(
    "kannala_brandt",
    (720, 720),
    (205.0, 205.6),
    (363.2, 355.9),
    (0.02, -0.012, 0.0005, 0.0),
    (363.2, 355.9, 344.7),
)


def poses(lens: Lens, count: int, seed: int = 0) -> Iterator[Floats]:
    """Yield 3x4 camera_from_board poses, tilted, that spiral out to the picture's edge."""
    rng = np.random.default_rng(seed)
    half_rad = np.radians(max(lens.fov_deg())) / 2
    for index in range(count):
        angle, turn = 0.8 * half_rad * np.sqrt(index / (count - 1)), 2.4 * index
        ray = np.array([np.cos(turn), np.sin(turn), 0]) * np.sin(angle) + (0, 0, np.cos(angle))
        tilt = Rotation.from_rotvec(rng.uniform(-0.55, 0.55, 3)).as_matrix()
        distance = rng.uniform(0.8, 1.2) * 5 / np.tan(0.42 * half_rad)
        yield np.column_stack([chart_axes(ray, "sphere").T @ tilt, ray * distance])


class BoardCamera:
    """Photographs a board with blur and noise, in front of a grey wall."""

    def __init__(self, lens: Lens, charuco: bool = False, margin: int = 1) -> None:
        self._size = lens.image_size
        fine = lens.resized((2 * self._size[0], 2 * self._size[1]))
        self._rays = np.nan_to_num(fine.rays(fine.grid())).astype(np.float32)
        self._live = fine.mask()
        page = np.pad(board_image(BOARD, _SQUARE_PX, charuco), margin * 40, constant_values=255)
        page = np.pad(page * 0.75 + 30, 2, constant_values=110).astype(np.float32)
        self._page = cv2.GaussianBlur(page, (0, 0), 1)
        self._rng = np.random.default_rng(0)

    def __call__(self, camera_from_board: Floats) -> Image:
        on_board = cv2.transform(self._rays, np.linalg.inv(camera_from_board[:, [0, 1, 3]]))
        middle = (np.array(self._page.shape[::-1], np.float32) - 1) / 2
        at = on_board[..., :2] * (_SQUARE_PX / np.maximum(on_board[..., 2:], 1e-4)) + middle
        fine = np.where(on_board[..., 2] > 1e-4, sample(self._page, at), 110) * self._live
        image = cv2.resize(fine, self._size, interpolation=cv2.INTER_AREA)
        noise = 2 * self._rng.standard_normal(image.shape, np.float32)
        return (cv2.GaussianBlur(image, (0, 0), 0.7) + noise).clip(0, 255).astype(np.uint8)


def worst_error_deg(found: Lens, true: Lens) -> float:
    """Return the largest angle between the two lenses' rays, over the whole picture."""
    pixels = true.grid()[true.mask()][::7]
    chord = np.linalg.norm(found.rays(pixels) - true.rays(pixels), axis=1)
    return float(np.degrees(chord.max()))
