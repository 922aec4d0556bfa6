"""Read a lens file, refuse one from a failed calibration, and fit it to the frames."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hereabouts.device.lenses.document import Fields, LensFileError, load
from hereabouts.device.sources.frame import check_size
from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
# What marks a failed calibration.
_FAILED_ERROR = 3  # times our own limit, since other tools keep bad corners in their error
_FAR_FROM_MIDDLE = 0.2  # of the frame
_UNEQUAL_FOCALS = 3  # times; an anamorphic lens squeezes by 2 at most
_LOST_TO_TURN, _LOST_IN_ALL = 0.2, 0.9  # of the picture


def tolerable_rms_px(size: Size) -> float:
    """Return the error past which a calibration is taken to have failed."""
    return max(1.0, math.hypot(*size) / 800)


def _refuse_foreign(fields: Fields, notes: list[str]) -> Lens:
    raise LensFileError(
        "is not in Hereabouts's own form. Convert it with: hereabouts lens FILE -o lens.json"
    )


def load_lens(
    path: Path,
    frame_size: Size | None,
    foreign: Callable[[Fields, list[str]], Lens] = _refuse_foreign,
) -> Lens:
    """`foreign` makes a lens of another tool's fields, and notes what it had to assume."""
    notes: list[str] = []
    try:
        tree = load(path)
        with np.errstate(all="ignore"):
            lens = _own(tree) if "focal_px" in tree else foreign(Fields(tree), notes)
            check_size(lens.image_size, path)
            _check(lens, notes)
    except LensFileError as error:
        raise HereaboutsError(f"{path}: {error}") from error
    except (ValueError, OverflowError, msgspec.ValidationError) as error:
        raise HereaboutsError(f"{path}: is not a valid lens ({error}). Mend it.") from error
    for note in notes:
        log.warning("%s: %s", path, note)
    if frame_size is None or tuple(frame_size) == lens.image_size:
        return lens
    check_size(frame_size, f"The size asked of {path}")
    if not lens.fits(frame_size):
        (width, height), (across, down) = lens.image_size, frame_size
        raise HereaboutsError(
            f"{path}: is for {width}x{height} frames, and these are {across}x{down}: another "
            "shape, so another crop or rotation. Calibrate in the mode that you record in."
        )
    return lens.resized(frame_size)


def _own(tree: dict[str, Any]) -> Lens:
    if tree.pop("format_version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise LensFileError("was written by a newer Hereabouts. Upgrade, or calibrate again.")
    return msgspec.convert(tree, Lens, strict=False)


def _check(lens: Lens, notes: list[str]) -> None:
    """Refuse what a failed calibration leaves behind."""
    again = "Run `hereabouts calibrate`."
    width, height = lens.image_size
    if lens.rms_px and lens.rms_px > _FAILED_ERROR * tolerable_rms_px(lens.image_size):
        raise LensFileError(
            f"is from a calibration that failed: its error is {lens.rms_px:.0f} px. {again}"
        )
    if np.abs(np.divide(lens.centre_px, lens.image_size) - 0.5).max() > _FAR_FROM_MIDDLE:
        raise LensFileError(
            f"its centre ({lens.centre_px[0]:.0f}, {lens.centre_px[1]:.0f}) is far from the "
            f"middle of {width}x{height}, so it was calibrated at another size, or failed. "
            "Correct the size, or run `hereabouts calibrate`."
        )
    if max(lens.focal_px) > _UNEQUAL_FOCALS * min(lens.focal_px):
        raise LensFileError(
            f"its focal lengths, {lens.focal_px[0]:g} and {lens.focal_px[1]:g}, should be about "
            "equal. Mend them, or run `hereabouts calibrate`."
        )
    blind = 1 - lens.resized((64, 64)).mask().mean()
    if lens.turns_back and lens.max_angle_rad < np.pi / 2:
        where = f"turns back {np.degrees(lens.max_angle_rad):.0f} degrees from the axis"
        if blind > _LOST_TO_TURN:
            raise LensFileError(f"{where}, well inside the picture, as no lens does. {again}")
        notes.append(f"{where}, so the picture's corners ({blind:.0%} of it) are ignored.")
    if blind > _LOST_IN_ALL or lens.fov_deg()[0] < 1:
        raise LensFileError(f"describes a lens that sees almost nothing. {again}")
