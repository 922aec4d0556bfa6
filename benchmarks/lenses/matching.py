"""Matching ability (A.68): python -m benchmarks.lenses.matching"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from benchmarks.lenses.gradients import FILTERS
from benchmarks.lenses.scenes import Scene, print_table, scene_sets, sobel
from hereabouts.models.arrays import Floats, unit_length
from hereabouts.models.features.descriptors import Describer

# Half the thesis's lengths, as the images are.
_STEP_PX, _RADII_PX, _MIN_RADIUS_PX = 24, (16, 32, 64, 128), 8
_BLOCK_PX = 4
_PUBLISHED = {"Sobel": 0.731, "rectified": 0.792, "Jacobian": 0.743, "gsf": 0.807, "dasf": 0.830}

_describer = cache(Describer)


def supports(scene: Scene) -> tuple[Floats, Floats]:
    """Return centres and radii, in the photograph, of squares that stay whole and large enough."""
    grid = scene.source.grid()[::_STEP_PX, ::_STEP_PX].reshape(-1, 2)
    centres, radii = np.tile(grid, (len(_RADII_PX), 1)), np.repeat(_RADII_PX, len(grid))
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    corners = centres[:, None] + radii[:, None, None] * square
    seen = scene.to_distorted(corners)
    whole = (scene.source.sees(corners) & scene.lens.sees(seen)).all(axis=1)
    areas = np.array([cv2.contourArea(outline) for outline in seen.astype(np.float32)])
    kept = whole & (areas >= (2 * _MIN_RADIUS_PX) ** 2)
    return centres[kept], radii[kept]


def _every_pixel_sift(
    gradients: Floats, in_photo: Floats, scene: Scene, centres: Floats, radii: Floats
) -> Floats:
    """The thesis's descriptor: every full-resolution gradient votes at its undistorted place."""
    columns, rows = np.array(scene.source.image_size) // _BLOCK_PX + 1
    live = scene.source.sees(in_photo)
    block = ((in_photo[live] + 0.5) // _BLOCK_PX).astype(int) @ (1, columns)
    magnitude, angle = (plane[live] for plane in cv2.cartToPolar(*gradients))
    lower, share = np.divmod(angle * (4 / np.pi), 1)
    votes = sum(
        np.bincount(8 * block + (lower.astype(int) + up) % 8, magnitude * part, 8 * rows * columns)
        for up, part in enumerate([1 - share, share])
    )
    blocks, found = np.reshape(votes, (rows, columns, 8)), []
    for (x, y), half in zip((centres // _BLOCK_PX).astype(int), radii // _BLOCK_PX, strict=True):
        at = (np.arange(-half, half) + 0.5) * 2 / half
        pool = np.maximum(1 - np.abs(np.arange(-1.5, 2)[:, None] - at), 0) * np.exp(-(at**2) / 8)
        found.append(np.tensordot(pool, pool @ blocks[y - half : y + half, x - half : x + half], 1))
    vectors = np.reshape(found, (-1, 128)) + 1e-9
    return unit_length(np.minimum(unit_length(vectors), 0.2))


def _share_right(truth: Floats, other: Floats) -> float:
    nearest = (truth @ other.T - (other**2).sum(axis=1) / 2).argmax(axis=1)
    return float(np.mean(nearest == np.arange(len(truth))))


def as_in_the_thesis(scene: Scene) -> Iterator[tuple[str, float]]:
    """Compare gradient estimators under the thesis's descriptor."""
    squares, grid = supports(scene), scene.source.grid()
    truth = _every_pixel_sift(sobel(scene.photo), grid, scene, *squares)
    yield (
        "rectified",
        _share_right(truth, _every_pixel_sift(sobel(scene.rectified()), grid, scene, *squares)),
    )
    in_photo = scene.to_photo(scene.lens.grid())
    for name, make in FILTERS.items():
        found = _every_pixel_sift(make(scene.lens)(scene.distorted), in_photo, scene, *squares)
        yield name, _share_right(truth, found)


def with_describer(scene: Scene) -> Iterator[tuple[str, float]]:
    """Compare `Describer` on the raw frame with the same code on a rectified one."""
    (centres, radii), rectified = supports(scene), scene.rectified()
    moved = scene.to_distorted(centres)
    for kind in ("sift", "hog"):
        plain, adapted = (
            getattr(_describer(lens, "plane"), kind) for lens in (scene.source, scene.lens)
        )
        truth = plain(scene.photo, centres, radii)
        yield f"{kind}, rectified", _share_right(truth, plain(rectified, centres, radii))
        yield f"{kind}, raw", _share_right(truth, adapted(scene.distorted, moved, radii))


def main() -> None:
    for title, scenes in scene_sets().items():
        thesis, ours = [], []
        for rate, scene in scenes:
            thesis += [(name, rate, score) for name, score in as_in_the_thesis(scene)]
            ours += [(name, rate, score) for name, score in with_describer(scene)]
        print_table(f"{title}: thesis's SIFT", thesis, _PUBLISHED)
        print_table(f"{title}: Describer", ours, {})


if __name__ == "__main__":
    main()
