"""Time each documented Python call at 360p and 4K: python -m benchmarks.lenses.calls"""

import time
from collections.abc import Callable
from typing import TypeVar

import cv2
import numpy as np

from benchmarks.data import DATA
from benchmarks.lenses.scenes import grey
from benchmarks.places.sets import one_thread, print_row
from hereabouts.export.landmarks.bases import shipped_descriptors
from hereabouts.export.landmarks.blur import blurred_descriptors, uncertainty
from hereabouts.export.landmarks.correspondence import sift_points
from hereabouts.export.landmarks.per_point import fit_points
from hereabouts.models.arrays import Image, Size
from hereabouts.models.features.descriptors import Describer
from hereabouts.models.features.gradients import Gradients
from hereabouts.models.features.histograms import CellHistograms
from hereabouts.models.features.regions import find_regions
from hereabouts.models.features.warp import Warp, simulate
from hereabouts.models.landmarks.atlas import Eye
from hereabouts.models.landmarks.geometry import verify
from hereabouts.models.landmarks.patches import Pyramid, regions_of
from hereabouts.models.lens import Lens

T = TypeVar("T")


def times_s(photo: Image, size: Size) -> dict[str, float]:
    """Return the CPU time of one call of each."""
    spent: dict[str, float] = {}

    def timed(name: str, call: Callable[[], T]) -> T:
        start_s = time.process_time()
        result = call()
        spent[name] = time.process_time() - start_s
        return result

    frame, lens = cv2.resize(photo, size, interpolation=cv2.INTER_AREA), Lens.from_fov(size, 120)
    flat = Lens.from_fov(size, 110, "pinhole")
    pixels = lens.grid()
    rays = timed("`lens.rays`, every pixel", lambda: lens.rays(pixels))
    timed("`lens.pixels`, every pixel", lambda: lens.pixels(rays))
    timed("`lens.mask`", lens.mask)
    gradients = timed("`Gradients`: tables", lambda: Gradients(lens))
    timed("`Gradients`: a frame", lambda: gradients(frame))
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (1000, 2)) * size
    cells = timed("`CellHistograms`: tables", lambda: CellHistograms(lens, centres, 0.2))
    timed("`CellHistograms`: a frame", lambda: cells(frame))
    describer = timed("`Describer`: tables", lambda: Describer(lens))
    timed("`sift`, 1000 points", lambda: describer.sift(frame, centres, size[0] / 30))
    timed("`hog`, 1000 points", lambda: describer.hog(frame, centres, size[0] / 30))
    timed("`find_regions`, MSER", lambda: find_regions(frame, "mser"))
    timed("`find_regions`, Harris", lambda: find_regions(frame, "harris"))
    timed("`find_regions`, Hessian", lambda: find_regions(frame, "hessian"))
    warp = timed("`Warp`: tables", lambda: Warp(flat, lens))
    timed("`Warp`: a frame", lambda: warp(frame))
    timed("`simulate`", lambda: simulate(frame, flat, lens))

    points = timed("`sift_points`, 500", lambda: sift_points(frame, 500))
    covariances = timed("`uncertainty`, 2 warps of its 30", lambda: uncertainty(frame, points, 2))
    timed("`blurred_descriptors`", lambda: blurred_descriptors(frame, points, covariances))
    describe = shipped_descriptors()
    pyramid = timed("`Pyramid`", lambda: Pyramid(frame))
    described = timed("`describe`, 500 points", lambda: describe(pyramid, regions_of(points)))
    views = [describe(pyramid, regions_of(points + shift)) for shift in np.eye(4) * 0.2]
    strangers = describe(Pyramid(frame[::-1]), regions_of(points))
    fitted = timed("`fit_points`", lambda: fit_points(np.stack(views, axis=1), strangers))
    timed("`fitted.distances`", lambda: fitted.distances(described))
    eye = Eye(lens, describe)
    seen = timed("`Eye.look`, 100 points", lambda: eye.look(frame, 100))
    timed("`verify`, 100 matches", lambda: verify(seen.spots, seen.spots))
    return spent


def main() -> None:
    one_thread()
    photo = grey(DATA / "photos" / "indoor-bookshelves.jpg")
    times_s(photo, (160, 90))  # so that no first call is timed
    small, large = (times_s(photo, size) for size in [(640, 360), (3840, 2160)])
    print_row(["Call", "640x360", "3840x2160"], header=True)
    for name in small:
        print_row([name, *(f"{1e3 * spent[name]:,.1f}" for spent in (small, large))])


if __name__ == "__main__":
    main()
