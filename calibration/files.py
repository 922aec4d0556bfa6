"""Read and write lens files."""

import json
import logging
from pathlib import Path
from typing import Any, Literal

import cv2
import msgspec
import numpy as np
import yaml

from hereabouts.calibration.curves import as_kannala_brandt
from hereabouts.calibration.document import Fields, LensFileError, load
from hereabouts.calibration.foreign import Import
from hereabouts.calibration.limits import tolerable_rms_px
from hereabouts.device.outputs import write_outputs
from hereabouts.device.sources.frame import check_size
from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
Form = Literal["hereabouts", "opencv", "ros"]
_FORMS: dict[str, tuple[Form, ...]] = {
    ".json": ("hereabouts", "opencv"),
    ".xml": ("opencv",),
    ".yaml": ("opencv", "ros"),
    ".yml": ("opencv", "ros"),
}
# What marks a failed calibration.
_FAILED_ERROR = 3  # times our own limit, since other tools keep bad corners in their error
_FAR_FROM_MIDDLE = 0.2  # of the frame
_UNEQUAL_FOCALS = 3  # times; an anamorphic lens squeezes by 2 at most
_LOST_TO_TURN, _LOST_IN_ALL = 0.2, 0.9  # of the picture


def read_lens(path: Path | str, frame_size: Size | None = None) -> Lens:
    """Read our own lens file or another tool's.

    Given `frame_size`, the lens is rescaled to those frames, another crop is refused, and a file
    that gives no image size is taken to be of that size if its centre lies in the middle.
    """
    notes: list[str] = []
    try:
        tree = load(Path(path))
        with np.errstate(all="ignore"):
            if "focal_px" in tree:
                lens = _own(tree)
            else:
                lens = Import(frame_size, notes).lens(Fields(tree))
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


def form_for(path: Path, form: Form | None = None) -> Form:
    """Return the form in which `path` would be written, or refuse a name that does not suit it."""
    forms = _FORMS.get(path.suffix.lower(), ())
    if not forms or form not in (None, *forms):
        suffixes = [suffix for suffix, known in _FORMS.items() if form in (None, *known)]
        raise HereaboutsError(f"{path}: cannot hold this lens. End it in {' or '.join(suffixes)}.")
    return form or forms[0]


def write_lens(lens: Lens, path: Path | str, form: Form | None = None) -> None:
    """Write our own form to .json and OpenCV's to .yaml or .xml, unless `form` says otherwise."""
    write_outputs({Path(path): lens_file(lens, Path(path), form)})


def lens_file(lens: Lens, path: Path, form: Form | None = None) -> bytes:
    form = form_for(path, form)
    if form == "hereabouts":
        text = json.dumps({"format_version": FORMAT_VERSION, **msgspec.to_builtins(lens)}, indent=2)
    else:
        fields = _camera_info(lens)
        text = _ros(fields) if form == "ros" else _opencv(fields, path.suffix.lower())
    return text.rstrip().encode() + b"\n"


def _camera_info(lens: Lens) -> dict[str, Any]:
    """Return the fields that OpenCV's and ROS's forms share."""
    fisheye = lens.model != "pinhole"
    lens = as_kannala_brandt(lens) if fisheye else lens
    (fx, fy), (cx, cy) = lens.focal_px, lens.centre_px
    return {
        "image_width": lens.image_size[0],
        "image_height": lens.image_size[1],
        "camera_matrix": np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float),
        "distortion_model": "equidistant" if fisheye else "plumb_bob",
        "distortion_coefficients": np.array([lens.coefficients or [0] * 5], float),
    }


def _opencv(fields: dict[str, Any], suffix: str) -> str:
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("fisheye_model", int(fields["distortion_model"] == "equidistant"))
    for name, value in fields.items():
        storage.write(name, value)
    return storage.releaseAndGetString()


def _ros(fields: dict[str, Any]) -> str:
    fields = fields | {
        "camera_name": "camera",
        "rectification_matrix": np.eye(3),
        "projection_matrix": fields["camera_matrix"] @ np.eye(3, 4),
    }
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            rows, cols = value.shape
            fields[name] = {"rows": rows, "cols": cols, "data": value.ravel().tolist()}
    return yaml.safe_dump(fields, sort_keys=False, default_flow_style=None)
