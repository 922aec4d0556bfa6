"""From photos or a video of a board to a lens."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from tqdm import tqdm

from hereabouts.calibration.circle import find_circle, shrunk
from hereabouts.calibration.corners import Corners, find_corners
from hereabouts.calibration.fit import Fit, FitError, fit_lens
from hereabouts.calibration.limits import MIN_VIEWS
from hereabouts.calibration.shots import open_shots
from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError

log = logging.getLogger(__name__)

MAX_VIEWS = 200
_SAME_VIEW = 0.01  # of the picture's diagonal, between outlines of the board
_BLURRED = 2  # times the usual width of an edge
_ALIKE = "much like a sharper view"


@dataclass(frozen=True)
class Calibration:
    fit: Fit
    board: tuple[int, int]  # inner corners, as found
    used: list[str]  # names of photos, or times in the video
    dropped: dict[str, str]  # why, by name


def calibrate(path: Path, board: tuple[int, int] | None = None) -> Calibration:
    """Fit a lens to a folder of photos or a video. `board` only checks what is found."""
    shots, count, is_video = open_shots(path)
    found: dict[str, Corners] = {}
    dropped: dict[str, str] = {}
    sizes: dict[str, Size] = {}
    glimpses: dict[str, Image] = {}
    for index, shot in enumerate(tqdm(shots, "Finding the board", count, False, disable=None)):
        if shot.grey is None:
            dropped[shot.name] = "damaged, or not a photo"
            continue
        sizes[shot.name] = shot.grey.shape[1], shot.grey.shape[0]
        if index % (count // 40 + 1) == 0:
            glimpses[shot.name] = shrunk(shot.grey)
        if corners := find_corners(shot.grey):
            found[shot.name] = corners
        else:
            dropped[shot.name] = "no board found"
    if not found:
        raise HereaboutsError(
            f"{path}: no board was found. Show a sharp checkerboard or ChArUco board of at least "
            "5x4 squares, each 10 pixels or more across; `hereabouts board` makes one."
        )
    ((size, _),) = Counter(sizes[name] for name in found).most_common(1)
    for name, other in sizes.items():
        if np.abs(np.subtract(other, size)).max() > 1:
            dropped[name] = "is {}x{}, not {}x{} like the rest".format(*other, *size)
    usual_blur = np.median([corners.blur_px for corners in found.values()])
    for name, corners in found.items():
        if corners.blur_px > _BLURRED * usual_blur + 0.02 * corners.square_px:
            dropped.setdefault(name, "blurred")
    found = {name: corners for name, corners in found.items() if name not in dropped}
    varied, distinct = _by_variety(found, size)
    if distinct < MIN_VIEWS:
        raise HereaboutsError(
            f"{path}: the board is seen clearly in only {distinct} of the {MIN_VIEWS} different "
            "positions needed. Take 15 or more, near and tilted, and out to the picture's edges."
        )
    dropped |= dict.fromkeys(varied[min(distinct if is_video else MAX_VIEWS, MAX_VIEWS) :], _ALIKE)
    found = {name: corners for name, corners in found.items() if name not in dropped}
    circle = find_circle((glimpses[name] for name in glimpses if sizes[name] == size), size)
    try:
        fit = fit_lens(list(found.values()), size, circle)
    except FitError as error:
        raise HereaboutsError(f"{path}: no lens was written, because {error}") from error
    for name, kept, rms in zip(found, fit.kept, fit.view_rms_px, strict=True):
        if not kept:
            dropped[name] = f"{rms:.1f} px off the others' lens: moving, bent or another camera"
    used = [name for name in found if name not in dropped]
    return Calibration(fit, _board([found[name] for name in used], board), used, dropped)


def _by_variety(found: dict[str, Corners], size: Size) -> tuple[list[str], int]:
    """Order views so that each is sharp and unlike those before it; count the distinct ones."""
    names = list(found)
    directions = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)]).T
    spans = [corners.pixels @ directions for corners in found.values()]
    outlines = np.array([[*span.min(axis=0), *span.max(axis=0)] for span in spans]).reshape(-1, 8)
    apart = cdist(outlines, outlines, "chebyshev") / np.hypot(*size)
    blur = np.array([corners.blur_px for corners in found.values()])
    gaps, order, distinct = np.ones(len(names)), [], 0
    for _ in names:
        best = int(np.argmax(np.where(gaps > _SAME_VIEW, 1e3, 1) * gaps / blur))
        distinct += int(gaps[best] > _SAME_VIEW)
        order.append(names[best])
        gaps = np.minimum(gaps, apart[best])
        gaps[best] = -1
    return order, distinct


def _board(views: list[Corners], stated: tuple[int, int] | None) -> tuple[int, int]:
    """Return the largest extent that several views agree on, and compare the user's with it."""
    extents = Counter(view.extent for view in views)
    long, short = max(extents, key=lambda extent: (extents[extent] > 1, extent[0] * extent[1]))
    if stated and sorted(stated) == [short + 1, long + 1]:
        log.warning(
            "--board %dx%d counts squares. The board has %dx%d inner corners, which are used.",
            *(*stated, long, short),
        )
    elif stated and sorted(stated) != [short, long]:
        log.warning(
            "--board says %dx%d, but the pictures show %dx%d inner corners, which are used.",
            *(*stated, long, short),
        )
    return long, short
