"""Calibration beside OpenCV's: python -m benchmarks.lenses.calibration [FOLDER...]"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import DATA
from benchmarks.lenses.boards import LENS_200, BoardCamera, poses, worst_error_deg
from hereabouts.calibration.calibrate import calibrate
from hereabouts.calibration.corners import Corners, find_corners
from hereabouts.calibration.fit import fit_lens
from hereabouts.device.sources.kinds import is_photo, listing
from hereabouts.device.sources.photos import read_photo
from hereabouts.models.arrays import Image, Size

_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


def opencv_corners(grey: Image, board: tuple[int, int]) -> Corners | None:
    """Use OpenCV's newer detector, and its older one where that fails."""
    found, pixels = cv2.findChessboardCornersSB(grey, board)
    if not found:
        found, pixels = cv2.findChessboardCorners(grey, board)
        if not found:
            return None
        pixels = cv2.cornerSubPix(grey, pixels, (5, 5), (-1, -1), _STOP)
    return Corners(pixels.reshape(-1, 2), np.indices(board).T.reshape(-1, 2))


def opencv_errors(views: list[Corners], size: Size) -> tuple[float, float]:
    """Return OpenCV's least error with its fisheye model, and with its ordinary models."""
    points = [np.pad(v.squares, [(0, 0), (0, 1)])[None].astype(np.float32) for v in views]
    pixels = [view.pixels[None].astype(np.float32) for view in views]
    names = cv2.fisheye if hasattr(cv2.fisheye, "CALIB_FIX_SKEW") else cv2
    flags = sum(
        getattr(names, f"CALIB_{name}")
        for name in ("RECOMPUTE_EXTRINSIC", "FIX_SKEW", "USE_INTRINSIC_GUESS")
    )
    fisheye, ordinary = [np.inf], [np.inf]
    for focal in size[0] * np.array([0.25, 0.33, 0.45, 0.9]):
        guess = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        with suppress(cv2.error):
            fisheye += cv2.fisheye.calibrate(points, pixels, size, guess, np.zeros(4), flags=flags)[
                :1
            ]
    for flags in (0, cv2.CALIB_RATIONAL_MODEL):
        with suppress(cv2.error):
            ordinary += cv2.calibrateCamera(
                points, pixels, size, np.eye(3), np.zeros(8), flags=flags
            )[:1]
    return min(fisheye), min(ordinary)


def compare(folder: Path) -> None:
    start = time.process_time()
    result = calibrate(folder)
    seconds, lens = time.process_time() - start, result.fit.lens
    photos = (read_photo(path, upright=False) for path in filter(is_photo, listing(folder)))
    greys = [cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY) for photo in photos]
    ours = [found for grey in greys if (found := find_corners(grey))]
    theirs = [found for grey in greys if (found := opencv_corners(grey, result.board))]
    on_theirs = fit_lens(theirs, lens.image_size, lens.circle_px)
    rows = [("our corners", result.fit, ours), ("OpenCV's corners", on_theirs, theirs)]
    print(f"{folder.name}: {len(greys)} photos, {seconds:.1f} s of CPU. {lens.describe()}")
    for name, fit, views in rows:
        left_out = sum(len(view.pixels) for view in views) - len(fit.pixels)
        fisheye, ordinary = opencv_errors(views, lens.image_size)
        print(
            f"  {name:17} ours {fit.lens.rms_px:.3f} px ({fit.kept.sum()} views, {left_out} "
            f"corners left out)   OpenCV ({len(views)} views): "
            f"fisheye {fisheye:.3f}, ordinary {ordinary:.3f}"
        )


def synthetic(charuco: bool) -> None:
    camera = BoardCamera(LENS_200, charuco)
    with tempfile.TemporaryDirectory() as folder:
        for index, pose in enumerate(poses(LENS_200, 24)):
            cv2.imwrite(f"{folder}/{index}.png", camera(pose))
        lens = calibrate(Path(folder)).fit.lens
    print(
        f"rendered 200 degree lens, {'ChArUco' if charuco else 'checkerboard'}: {lens.rms_px:.3f} "
        f"px, worst ray {worst_error_deg(lens, LENS_200):.3f} degrees off"
    )


def main() -> None:
    cv2.setNumThreads(1)
    known = sorted(path.parent for path in DATA.glob("lenses/*/opencv-reference.json"))
    for folder in list(map(Path, sys.argv[1:])) or known:
        compare(folder)
    for charuco in () if sys.argv[1:] else (False, True):
        synthetic(charuco)


if __name__ == "__main__":
    main()
