"""From photos or a video of a board to a lens."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from hereabouts.calibration.corners import Corners
from hereabouts.calibration.fit import Fit, FitError, fit_lens
from hereabouts.calibration.limits import MIN_VIEWS
from hereabouts.calibration.shots import Shot, search
from hereabouts.device.lenses.circle import find_circle
from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError

log = logging.getLogger(__name__)

MAX_VIEWS = 200
_MOST_NAMED = 12
_SAME_VIEW = 0.01  # of the picture's diagonal, between outlines of the board
# A view is blurred if its edges are this many times the usual width, plus this share of a square.
_BLURRED, _BLUR_SLACK = 2, 0.02


@dataclass(frozen=True)
class Calibration:
    fit: Fit
    board: tuple[int, int]  # inner corners, as found
    used: list[str]  # names of photos, or times in the video
    dropped: dict[str, str]  # why, by name


def calibrate(path: Path | str, board: tuple[int, int] | None = None) -> Calibration:
    """Fit a lens to a folder of photos or a video. `board` only checks what is found."""
    searched = search(Path(path))
    shots = searched.shots
    sizes = Counter(shot.size for shot in shots.values() if shot.corners)
    if not sizes:
        raise HereaboutsError(
            f"{path}: no board was found. Show a sharp checkerboard or ChArUco board of at least "
            "5x4 squares, each 10 pixels or more across; `hereabouts board` makes one."
        )
    ((size, _),) = sizes.most_common(1)
    dropped = dict.fromkeys(searched.unreadable, "damaged, or not a photo") | _unfit(shots, size)
    found = {name: s.corners for name, s in shots.items() if s.corners and name not in dropped}
    varied, distinct = _by_variety(found, size)
    if distinct < MIN_VIEWS:
        raise HereaboutsError(
            f"{path}: the board is seen clearly in only {distinct} of the {MIN_VIEWS} different "
            "positions needed. Take 15 or more, near and tilted, and out to the picture's edges."
            + "".join(f" {line}" for line in dropped_lines(dropped))
        )
    most = min(distinct, MAX_VIEWS) if searched.is_video else MAX_VIEWS
    dropped |= dict.fromkeys(varied[most:], "much like a sharper view")
    found = {name: corners for name, corners in found.items() if name not in dropped}
    glimpses = (s.glimpse for s in shots.values() if s.glimpse is not None and s.size == size)
    circle = find_circle(glimpses, size)
    try:
        fit = fit_lens(list(found.values()), size, circle)
    except FitError as error:
        raise HereaboutsError(f"{path}: no lens was written, because {error}") from error
    for name, kept, rms in zip(found, fit.kept, fit.view_rms_px, strict=True):
        if not kept:
            dropped[name] = f"{rms:.1f} px off the others' lens: moving, bent or another camera"
    used = [name for name in found if name not in dropped]
    return Calibration(fit, _board([found[name] for name in used], board), used, dropped)


def dropped_lines(dropped: dict[str, str]) -> list[str]:
    """Return a sentence for each reason, naming the first views dropped for it."""
    by_reason = defaultdict(list)
    for name, reason in dropped.items():
        by_reason[reason].append(name)
    lines = []
    for reason, names in by_reason.items():
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        lines.append(f"Dropped {', '.join(names[:_MOST_NAMED])}{more}: {reason}.")
    return lines


def _unfit(shots: dict[str, Shot], size: Size) -> dict[str, str]:
    """Return why, for each shot that cannot serve."""
    usual_blur_px = np.median([shot.corners.blur_px for shot in shots.values() if shot.corners])
    reasons = {}
    for name, shot in shots.items():
        corners = shot.corners
        if np.abs(np.subtract(shot.size, size)).max() > 1:
            reasons[name] = "is {}x{}, not {}x{} like the rest".format(*shot.size, *size)
        elif corners is None:
            reasons[name] = "no board found"
        elif corners.blur_px > _BLURRED * usual_blur_px + _BLUR_SLACK * corners.square_px:
            reasons[name] = "blurred"
    return reasons


def _by_variety(found: dict[str, Corners], size: Size) -> tuple[list[str], int]:
    """Order views so that each is sharp and unlike those before it; count the distinct ones."""
    names = list(found)
    # An outline is how far the board reaches in eight directions.
    directions = np.array([(1, 0), (1, 1), (0, 1), (-1, 1)]).T
    spans = [corners.pixels @ directions for corners in found.values()]
    outlines = np.array([[*span.min(axis=0), *span.max(axis=0)] for span in spans]).reshape(-1, 8)
    apart = cdist(outlines, outlines, "chebyshev") / np.hypot(*size)
    blur = np.array([corners.blur_px for corners in found.values()])
    gaps = np.ones(len(names))  # from each view to the nearest one taken
    order, distinct = [], 0
    for _ in names:
        new = gaps > _SAME_VIEW
        best = int(np.argmax(gaps / blur * (new if new.any() else 1)))
        distinct += int(new[best])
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
