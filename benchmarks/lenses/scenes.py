"""Photographs seen through the division model, as in the thesis's experiments."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import DATA
from hereabouts.device.sources.photos import read_photo
from hereabouts.models.arrays import Floats, Image, Size
from hereabouts.models.features.warp import Warp, simulate
from hereabouts.models.lens import Lens

RATES = (0.1, 0.2, 0.3, 0.4, 0.5)
FOCAL_PX = 1000.0  # cancels out: only the plane of the photograph is used


def _centred(size: Size) -> tuple[float, float]:
    return (size[0] - 1) / 2, (size[1] - 1) / 2


def flat(size: Size) -> Lens:
    return Lens("pinhole", size, (FOCAL_PX, FOCAL_PX), _centred(size))


def division(size: Size, rate: float) -> Lens:
    """Return the lens that draws the corner in by `rate` of the half diagonal (A.24)."""
    xi = -rate / (np.hypot(*size) / 2 * (1 - rate) / FOCAL_PX) ** 2
    return Lens("division", size, (FOCAL_PX, FOCAL_PX), _centred(size), (float(xi),))


def grey(path: Path, width: int | None = None) -> Image:
    image = cv2.cvtColor(read_photo(path), cv2.COLOR_BGR2GRAY)
    scale = (width or image.shape[1]) / image.shape[1]
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def sobel(image: Image) -> Floats:
    return np.stack([cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)])


@dataclass(frozen=True)
class Scene:
    photo: Image
    source: Lens
    lens: Lens
    distorted: Image

    @classmethod
    def of(cls, photo: Image, lens: Lens) -> "Scene":
        source = flat((photo.shape[1], photo.shape[0]))
        return cls(photo, source, lens, simulate(photo, source, lens))

    def rectified(self) -> Image:
        return Warp(self.lens, self.source)(self.distorted)

    def to_distorted(self, pixels: Floats) -> Floats:
        return self.lens.pixels(self.source.rays(pixels))

    def to_photo(self, pixels: Floats) -> Floats:
        return self.source.pixels(self.lens.rays(pixels))


def scene_sets() -> dict[str, Iterator[tuple[float, Scene]]]:
    """Return each set's scenes, with their distortion rates."""

    def scenes(pattern: str, width: int | None, size: Size) -> Iterator[tuple[float, Scene]]:
        photos = [grey(path, width) for path in sorted(DATA.glob(pattern))]
        return ((rate, Scene.of(photo, division(size, rate))) for rate in RATES for photo in photos)

    cv2.setNumThreads(1)
    return {
        "photos": scenes("photos/*.jpg", 1536, (512, 384)),  # halved, to hide their JPEG blocks
        "oxford-affine": scenes("oxford-affine/*/img1.*", None, (384, 288)),
    }


def print_table(
    title: str, scores: Iterable[tuple[str, float, float]], published: dict[str, float]
) -> None:
    """Print the mean of (method, rate, score) rows by rate and in all."""
    rows = list(scores)
    rates = sorted({rate for _, rate, _ in rows})
    print(f"\n{title:28}" + "".join(f"{rate:7}" for rate in rates) + "   mean  published")
    for method in dict.fromkeys(name for name, _, _ in rows):
        means = [np.mean([s for *key, s in rows if key == [method, rate]]) for rate in rates]
        cells = "".join(f"{value:7.3f}" for value in [*means, np.mean(means)])
        print(f"{method:28}{cells}{published.get(method, ''):11}")
