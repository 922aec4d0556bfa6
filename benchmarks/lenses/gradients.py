"""Gradient error (A.66): python -m benchmarks.lenses.gradients"""

from collections.abc import Callable, Iterator
from functools import cache, partial

import cv2
import numpy as np

from benchmarks.lenses.scenes import (
    FOCAL_PX,
    Scene,
    print_table,
    scene_sets,
    sobel,
)
from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.features.gradients import Gradients
from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens

Filter = Callable[[Image], Floats]

_TILE_PX, _BINS = 24, 18
_PUBLISHED = {"Sobel": 0.125, "rectified": 0.082, "Jacobian": 0.096, "gsf": 0.079, "dasf": 0.079}


def jacobian_correction(lens: Lens) -> Filter:
    """Apply the chain rule to Sobel's answer, with the division model's own derivative."""
    at = (lens.grid() - lens.centre_px) / FOCAL_PX
    (xi,) = lens.coefficients
    bend = xi * (at**2).sum(axis=2)[..., None, None]
    inverse = (1 + bend) * (np.eye(2) + 2 * xi * at[..., None] * at[..., None, :] / (1 - bend))
    inverse = inverse.astype(np.float32)
    return lambda image: np.einsum("hwij,jhw->ihw", inverse, sobel(image))


FILTERS: dict[str, Callable[[Lens], Filter]] = {
    "Sobel": lambda _: sobel,
    "Jacobian": cache(jacobian_correction),
    "gsf": cache(partial(Gradients, method="gsf", surface="plane")),
    "dasf": cache(partial(Gradients, method="dasf", surface="plane")),
    "exact": cache(partial(Gradients, method="exact", surface="plane")),
}


def _histograms(gradients: Floats, tiles: Ints, count: int) -> Floats:
    magnitude, angle = cv2.cartToPolar(*gradients)
    slots = tiles * _BINS + (angle * (_BINS / 2 / np.pi)).astype(int) % _BINS
    votes = np.bincount(slots.ravel(), magnitude.ravel(), (count + 1) * _BINS).reshape(-1, _BINS)
    return (votes[:count] + 1e-9) / (votes[:count] + 1e-9).sum(axis=1, keepdims=True)


def gradient_errors(scene: Scene) -> Iterator[tuple[str, float]]:
    """Compare orientation histograms, tile by tile, with Sobel's on the photograph."""
    across = scene.lens.image_size[0] // _TILE_PX + 1
    count = across * (scene.lens.image_size[1] // _TILE_PX + 1)

    def tile(pixels: Floats) -> Ints:
        index = (np.nan_to_num(pixels + 0.5) // _TILE_PX).astype(int) @ (1, across)
        return np.where(scene.lens.sees(pixels), index, count)

    tiles, photo_tiles = tile(scene.lens.grid()), tile(scene.to_distorted(scene.source.grid()))
    content = Warp(scene.source, scene.lens).mask.astype(np.uint8)
    inner = cv2.erode(content, np.ones((5, 5), np.uint8), borderValue=(0,))
    whole = np.bincount(tiles.ravel(), inner.ravel(), count) == _TILE_PX**2
    truth = _histograms(sobel(scene.photo), photo_tiles, count)
    estimates = {"rectified": _histograms(sobel(scene.rectified()), photo_tiles, count)}
    for name, make in FILTERS.items():
        estimates[name] = _histograms(make(scene.lens)(scene.distorted), tiles, count)
    for name, estimate in estimates.items():
        overlap = np.sqrt(estimate * truth).sum(axis=1)[whole]
        yield name, float(np.sqrt(np.maximum(1 - overlap, 0)).mean())


def main() -> None:
    for title, scenes in scene_sets().items():
        rows = [(name, rate, e) for rate, scene in scenes for name, e in gradient_errors(scene)]
        print_table(f"{title}: error", rows, _PUBLISHED)


if __name__ == "__main__":
    main()
