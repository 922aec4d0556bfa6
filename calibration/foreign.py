"""Understand the calibration files of OpenCV, ROS, Kalibr, Gyroflow and py-OCamCalib."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from hereabouts.calibration.curves import from_brown, from_scaramuzza
from hereabouts.device.lenses.document import Fields, LensFileError
from hereabouts.models.arrays import Floats, Size
from hereabouts.models.lens import Lens

_MATRIX = ("camera_matrix", "K", "mtx", "intrinsic_matrix")
_DISTORTION = (
    *("distortion_coefficients", "distortion_coeffs", "dist_coeffs", "dist_coeff", "distortion"),
    *("D", "dist"),
)
_ERROR = ("avg_reprojection_error", "reprojection_error", "rms_error", "rms", "rms_overall")
_FISHEYE = {"equidistant", "equi", "fisheye", "opencv_fisheye", "kannala_brandt"}
_BROWN = {"plumb_bob", "rational_polynomial", "radtan", "none"}
_LARGEST_TANGENTIAL = 0.005  # past what a lens that is mounted square has
_BARREL_K1 = -0.1  # an ordinary model's k1 is below this for a wide lens, and a fisheye's is not
_CENTRED_WITHIN = 0.06  # of the frame
# Shares of the frame's longer side by which a term that our models lack may move a pixel.
_NOTED_SHIFT, _REFUSED_SHIFT = 0.002, 0.1


@dataclass
class Import:
    """Turns one file's fields into a lens, noting whatever had to be assumed or left out."""

    frame_size: Size | None
    notes: list[str]

    def lens(self, fields: Fields) -> Lens:
        if fields.get("cam0"):
            if fields.get("cam1"):
                self.notes.append("holds several cameras; cam0 is used.")
            return self._kalibr(fields.within("cam0"))
        if fields.get("fisheye_params"):
            return self._gyroflow(fields)
        if fields.get("taylor_coefficient"):
            return self._ocamcalib(fields)
        if fields.get(*_MATRIX) is None:
            raise LensFileError(
                "holds no camera_matrix or K. Give a file from OpenCV, ROS, Kalibr, Gyroflow, "
                "py-OCamCalib or `hereabouts calibrate`."
            )
        model = fields.word("distortion_model", "model")
        if not model and (flag := fields.word("fisheye_model")):  # from OpenCV's sample program
            model = "plumb_bob" if flag in ("0", "false") else "fisheye"
        return self._opencv(fields, model, _size(fields))

    def _kalibr(self, camera: Fields) -> Lens:
        if not (model := camera.word("camera_model")):
            raise LensFileError("holds no camera_model. Give the whole calibration file.")
        if model != "pinhole":
            raise _unsupported(f"Kalibr's camera model {model!r}")
        intrinsics = _required(camera, ("intrinsics",), 4)
        frame = self._frame(camera, intrinsics[:2], intrinsics[2:], _size(camera))
        return self._distorted(frame, camera, camera.word("distortion_model"))

    def _gyroflow(self, fields: Fields) -> Lens:
        stretches = [fields.number(f"input_{way}_stretch") for way in ("horizontal", "vertical")]
        if fields.get("digital_lens") or any(stretch not in (None, 0, 1) for stretch in stretches):
            raise _unsupported("a stretched picture (SuperView, HyperView or anamorphic)")
        if fields.get("interpolations") or fields.number("crop") not in (None, 1):
            raise _unsupported("a zoom or crop setting")
        model = fields.word("distortion_model") or "fisheye"
        size = _size(fields.within("calib_dimension"))
        return self._opencv(fields.within("fisheye_params"), model, size)

    def _ocamcalib(self, fields: Fields) -> Lens:
        taylor = _required(fields, ("taylor_coefficient",), *range(2, 10))
        xx, xy, yx, yy = _required(fields, ("stretch_matrix",), 4)
        centre = _required(fields, ("distortion_center",), 2)
        frame = self._frame(fields, abs(taylor[0]) * np.array([xx, yy]), centre, _size(fields))
        self._left_out("skew", abs(xy + yx) * centre[1], frame)  # their difference is only a roll
        return from_scaramuzza(frame, taylor)

    def _opencv(self, fields: Fields, model: str, size: Size | None) -> Lens:
        matrix = _required(fields, _MATRIX, 9).reshape(3, 3)
        if not matrix.any():
            raise LensFileError("is of a camera that was never calibrated. Calibrate it.")
        if matrix[2].tolist() != [0, 0, 1]:
            raise LensFileError(
                "its camera matrix is transposed or mistyped. The last row must be 0, 0, 1."
            )
        frame = self._frame(fields, matrix.diagonal()[:2], matrix[:2, 2], size)
        self._left_out("skew", abs(matrix[0, 1]) * matrix[1, 2] / matrix[1, 1], frame)
        return self._distorted(frame, fields, model)

    def _frame(self, fields: Fields, focal: Floats, centre: Floats, size: Size | None) -> Lens:
        """Return a lens that has all but its curve."""
        (fx, fy), (cx, cy) = focal.tolist(), centre.tolist()
        size = size or self._assumed_size(centre)
        return Lens("equidistant", size, (fx, fy), (cx, cy), rms_px=fields.number(*_ERROR) or None)

    def _assumed_size(self, centre: Floats) -> Size:
        size = self.frame_size
        if size is None or np.abs(centre / size - 0.5).max() > _CENTRED_WITHIN:
            raise LensFileError(
                f"gives no image size; its centre suggests about {2 * centre[0]:.0f}x"
                f"{2 * centre[1]:.0f}. Add image_width and image_height, as they were when "
                "calibrating."
            )
        self.notes.append(f"gives no image size; taken as {size[0]}x{size[1]}, as its centre fits.")
        return size

    def _distorted(self, frame: Lens, fields: Fields, model: str) -> Lens:
        if model and model not in _FISHEYE | _BROWN:
            raise _unsupported(f"the distortion model {model!r}")
        if model == "none":
            return from_brown(frame, np.zeros(4))
        counts = (4,) if model in _FISHEYE else (4, 5, 8, 12, 14)
        terms = _required(fields, _DISTORTION, *counts)
        if model in _FISHEYE or (not model and len(terms) == 4 and self._is_fisheye(frame, terms)):
            return _fisheye(frame, terms)
        if terms[8:].any():
            raise _unsupported("thin-prism or tilted-sensor terms")
        lens = from_brown(frame, terms)
        side = np.tan(np.radians(min(lens.fov_deg()[0] / 2, 70)))  # in focal lengths
        shift_px = 3 * np.hypot(*terms[2:4]) * side**2 * lens.focal_px[0]
        self._left_out("tangential distortion", shift_px, lens)
        return lens

    def _is_fisheye(self, frame: Lens, terms: Floats) -> bool:
        """Four unnamed numbers are cv2.fisheye's, unless they look just like k1, k2, p1, p2."""
        is_narrow = frame.rim_radius < 1
        if np.abs(terms[2:]).max() < _LARGEST_TANGENTIAL and (terms[0] < _BARREL_K1 or is_narrow):
            raise LensFileError(
                "does not name its model, and its four coefficients could be either a fisheye's "
                "or k1, k2, p1, p2. Add distortion_model, as equidistant or plumb_bob."
            )
        self.notes.append(
            "does not name its model; its four coefficients are taken as cv2.fisheye's. If they "
            "are k1, k2, p1, p2, add distortion_model as plumb_bob."
        )
        return True

    def _left_out(self, what: str, shift_px: float, frame: Lens) -> None:
        if shift_px > _REFUSED_SHIFT * max(frame.image_size):
            raise LensFileError(
                f"its {what} moves pixels by {shift_px:.0f}, as no real lens does. Check its "
                "numbers and their decimal points, or run `hereabouts calibrate`."
            )
        if shift_px > _NOTED_SHIFT * max(frame.image_size):
            self.notes.append(f"its {what} is left out: up to {shift_px:.0f} px at the sides.")


def _fisheye(frame: Lens, terms: Floats) -> Lens:
    # cv2.fisheye.calibrate starts from the longer side over pi or, in newer releases, over 2.
    guesses = max(frame.image_size) / np.array([np.pi, 2])
    if not terms.any() and np.isclose(frame.focal_px[0], guesses, rtol=1e-9).any():
        error = f", with an error of {frame.rms_px:.0f} px" if frame.rms_px else ""
        raise LensFileError(
            "is from a calibration that failed: it still holds OpenCV's starting guess "
            f"and no distortion{error}. Run `hereabouts calibrate` on the same photos."
        )
    return structs.replace(frame, model="kannala_brandt", coefficients=tuple(terms.tolist()))


def _size(fields: Fields) -> Size | None:
    size = fields.numbers("image_size", "resolution", "DIM", counts=(2,)).tolist() or [
        fields.number("image_width", "width", "w"),
        fields.number("image_height", "height", "h"),
    ]
    return None if None in size else (round(size[0]), round(size[1]))


def _required(fields: Fields, names: tuple[str, ...], *counts: int) -> Floats:
    numbers = fields.numbers(*names, counts=counts)
    if not len(numbers):
        raise LensFileError(f"holds no {names[0]}. Give the whole calibration file.")
    return numbers


def _unsupported(what: str) -> LensFileError:
    return LensFileError(
        f"uses {what}, which is not supported. Run `hereabouts calibrate` on photos of a board, "
        "taken in an unstretched mode."
    )
