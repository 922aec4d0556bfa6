"""Features on the raw frame beside rectifying first: python -m benchmarks.lenses.speed"""

from collections.abc import Callable

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import DATA
from benchmarks.lenses.scenes import grey
from benchmarks.timing import cpu_s
from hereabouts.models.arrays import Image, Size
from hereabouts.models.features.descriptors import Describer
from hereabouts.models.features.gradients import Gradients
from hereabouts.models.features.histograms import CellHistograms
from hereabouts.models.lens import Lens

_WIDEST_DEG = 140  # a rectified image has to stop somewhere; the raw frame is used whole
_CAMERAS = [((640, 480), 100), ((640, 480), 120), ((1024, 768), 120), ((1024, 768), 180)]


def race(title: str, runs: dict[str, Callable[[], object]], rounds: int) -> None:
    times = cpu_s(runs, rounds)
    print(f"  {title}: " + ", ".join(f"{name} {s * 1e3:.2f} ms" for name, s in times.items()))


def compare(size: Size, degrees: float, photo: Image) -> None:
    lens, image = (
        Lens.from_fov(size, degrees),
        cv2.resize(photo, size, interpolation=cv2.INTER_AREA),
    )
    halves = np.tan(np.radians(np.minimum(lens.fov_deg(), _WIDEST_DEG)) / 2)
    width, height = (2 * halves * lens.focal_px).astype(int).tolist()
    flat = Lens("pinhole", (width, height), lens.focal_px, (width / 2, height / 2))
    table = lens.pixels(flat.rays(flat.grid())).astype(np.float32)
    tables = {
        "float": (table[..., 0].copy(), table[..., 1].copy()),
        "fixed": cv2.convertMaps(table[..., 0], table[..., 1], cv2.CV_16SC2),
    }
    print(f"{size[0]}x{size[1]}, {degrees} degrees; rectified {width}x{height}")

    def remap_sobel(kind: str) -> object:
        rectified = cv2.remap(image, *tables[kind], cv2.INTER_LINEAR)
        return cv2.Sobel(rectified, cv2.CV_32F, 1, 0), cv2.Sobel(rectified, cv2.CV_32F, 0, 1)

    dasf, exact = Gradients(lens, "dasf"), Gradients(lens)
    runs = {
        "dasf": lambda: dasf(image),
        "exact": lambda: exact(image),
        "remap + Sobel": lambda: remap_sobel("float"),
        "with fixed-point tables": lambda: remap_sobel("fixed"),
    }
    race("gradients", runs, 60)

    rng = np.random.default_rng(0)
    points = rng.uniform(0.15, 0.85, (1000, 2)) * (width, height)
    radii = np.exp(rng.uniform(np.log(12), np.log(64), 1000))
    # OpenCV's patch has a radius of three times `size`. It is told the pyramid level to read.
    steps = np.round(3 * np.log2(radii / 6 / 1.6)).astype(int).tolist()
    keypoints = [
        cv2.KeyPoint(x, y, radius / 3, 0, 0, step // 3 | step % 3 << 8)
        for (x, y), radius, step in zip(points.tolist(), radii.tolist(), steps, strict=True)
    ]
    describer, sift, raw = Describer(lens), cv2.SIFT.create(), lens.pixels(flat.rays(points))
    runs = {
        "DAD-SIFT": lambda: describer.sift(image, raw, radii),
        "DAD-HOG": lambda: describer.hog(image, raw, radii),
        "remap + SIFT": lambda: sift.compute(
            cv2.remap(image, *tables["float"], cv2.INTER_LINEAR), keypoints
        ),
    }
    race("1000 descriptors", runs, 9)


def main() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    photo = grey(DATA / "photos" / "indoor-bookshelves.jpg")
    for size, degrees in _CAMERAS:
        compare(size, degrees, photo)
    lens, image = Lens.from_fov((256, 192), 160), cv2.resize(photo, (256, 192))
    cells = CellHistograms(lens, lens.grid()[8::16, 8::16].reshape(-1, 2), 0.2)
    print("256x192")
    race("192 cells", {"histograms": lambda: cells(image)}, 500)


if __name__ == "__main__":
    main()
