"""Read and write lens files."""

import json
from pathlib import Path
from typing import Any, Literal

import cv2
import msgspec
import numpy as np
import yaml

from hereabouts.calibration.curves import as_kannala_brandt
from hereabouts.calibration.foreign import Import
from hereabouts.device.lenses.file import FORMAT_VERSION, load_lens
from hereabouts.device.outputs import write_outputs
from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

Form = Literal["hereabouts", "opencv", "ros"]
_FORMS: dict[str, tuple[Form, ...]] = {
    ".json": ("hereabouts", "opencv"),
    ".xml": ("opencv",),
    ".yaml": ("opencv", "ros"),
    ".yml": ("opencv", "ros"),
}


def read_lens(path: Path | str, frame_size: Size | None = None) -> Lens:
    """Read our own lens file or another tool's.

    Given `frame_size`, the lens is rescaled to those frames, another crop is refused, and a file
    that gives no image size is taken to be of that size if its centre lies in the middle.
    """
    return load_lens(
        Path(path), frame_size, lambda fields, notes: Import(frame_size, notes).lens(fields)
    )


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
