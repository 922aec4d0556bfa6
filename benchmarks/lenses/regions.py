"""Repeatability of affine regions (A.45): python -m benchmarks.lenses.regions"""

from collections.abc import Callable, Iterator
from typing import get_args

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.data import DATA
from benchmarks.lenses.scenes import RATES, Scene, division, flat, grey, print_table
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.features.regions import Detector, Regions, find_regions

_TURNS = np.arange(0, 2 * np.pi, np.pi / 30)
_NORMAL_RADIUS_PX = 30
_MIN_OVERLAP = 0.6
_PUBLISHED = """Published (table A.2), on real lenses at rates 0.13, 0.19 and 0.54, raw / rectified:
mser     0.75 / 0.77   0.72 / 0.74   0.33 / 0.57
harris   0.62 / 0.68   0.60 / 0.63   0.24 / 0.43
hessian  0.69 / 0.75   0.71 / 0.74   0.28 / 0.53"""


def outlines(regions: Regions) -> Floats:
    """Return (N, 60, 2) polygons."""
    circle = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
    return regions.centres_px[:, None] + circle @ regions.shapes_px.transpose(0, 2, 1)


def repeatability(first: Floats, second: Floats) -> float:
    """Return the share of polygons, both in one image's pixels, that pair off one to one."""
    if not (len(first) and len(second)):
        return 0.0
    areas = [np.array([cv2.contourArea(p) for p in s.astype(np.float32)]) for s in (first, second)]
    centres = first.mean(axis=1), second.mean(axis=1)
    ratio = areas[0][:, None] / (areas[1] + 1e-9)
    possible = (cdist(*centres) < _NORMAL_RADIUS_PX) & (
        np.abs(np.log(ratio)) < -np.log(_MIN_OVERLAP)
    )
    matched = np.zeros(possible.shape)
    for i, j in np.argwhere(possible):
        scale = _NORMAL_RADIUS_PX * np.sqrt(np.pi / areas[0][i])
        a, b = (
            cv2.convexHull(((polygon - centre) * scale + centre).astype(np.float32))
            for polygon, centre in [(first[i], centres[0][i]), (second[j], centres[1][j])]
        )
        shared = cv2.intersectConvexConvex(a, b)[0]
        matched[i, j] = shared > _MIN_OVERLAP * (cv2.contourArea(a) + cv2.contourArea(b) - shared)
    return float(matched[linear_sum_assignment(-matched)].sum() / min(matched.shape))


def _mapping(homography: Floats) -> Callable[[Floats], Floats]:
    def mapped(pixels: Floats) -> Floats:
        projective = pixels @ homography[:, :2].T + homography[:, 2]
        return projective[..., :2] / projective[..., 2:]

    return mapped


def scores(
    reference: Image, test: Image, test_from_reference: Floats
) -> Iterator[tuple[str, float, float]]:
    """Distort `test` at each rate, and compare its regions with those of `reference`."""
    forth, back = _mapping(test_from_reference), _mapping(np.linalg.inv(test_from_reference))
    frame = flat((reference.shape[1], reference.shape[0]))
    known = {name: outlines(find_regions(reference, name)) for name in get_args(Detector)}
    for rate in RATES:
        scene = Scene.of(test, division((512, 384), rate))

        def in_both(polygons: Floats, scene: Scene = scene) -> Floats:
            there = forth(polygons)
            seen = frame.sees(polygons) & scene.source.sees(there)
            return polygons[(seen & scene.lens.sees(scene.to_distorted(there))).all(axis=1)]

        rectified = scene.rectified()
        for name, truth in known.items():
            raw = scene.to_photo(outlines(find_regions(scene.distorted, name)))
            for way, found in [
                ("raw", raw),
                ("rectified", outlines(find_regions(rectified, name))),
            ]:
                yield f"{name}, {way}", rate, repeatability(in_both(truth), in_both(back(found)))


def main() -> None:
    cv2.setNumThreads(1)
    photos = (grey(path, 1024) for path in sorted(DATA.glob("photos/*.jpg")))
    print_table("photos", [row for photo in photos for row in scores(photo, photo, np.eye(3))], {})
    rows: list[tuple[str, float, float]] = []
    for homography in sorted(DATA.glob("oxford-affine/*/H1to2p")):
        first, second = (grey(next(homography.parent.glob(f"img{n}.*"))) for n in (1, 2))
        rows += scores(first, second, np.loadtxt(homography))
    print_table("oxford-affine, image 1 to 2", rows, {})
    print(f"\n{_PUBLISHED}")


if __name__ == "__main__":
    main()
