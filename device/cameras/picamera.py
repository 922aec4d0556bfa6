"""The Raspberry Pi's camera module, through picamera2."""

import os
from concurrent.futures import TimeoutError as CaptureTimeout
from typing import Any

from hereabouts.device.cameras.camera import FRAME_WIDTH_PX, READ_TIMEOUT_S, Camera
from hereabouts.device.cameras.mains import mains_hz
from hereabouts.device.lenses.known import nominal_fov_deg
from hereabouts.models.arrays import Image, Size
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

_FIXED_CONTROLS = {
    "AeExposureMode": 1,  # short: more gain, less blur
    "AeFlickerMode": 1,  # manual, since a Pi cannot find the period by itself
    "AfMode": 0,  # manual, since focusing changes the view
    "LensPosition": 1.0,  # dioptres
}
_PROBE_SIZE = (640, 480)
_FULL_FPS = 30  # at which clips are recorded
# Short exposures stay at 20 ms until the gain is high, and then grow as far as the frame allows.
_DIM_ABOVE_US = 21_000

_Crop = tuple[int, int, int, int]  # x, y, width and height on the full sensor


def sensor_fps(wanted_fps: float) -> float:
    """The sensor's rate in good light: a few frames for each one wanted, so that none is old."""
    return min(max(3 * wanted_fps, 5), _FULL_FPS)


def import_picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        import picamera2
    except (ImportError, ValueError) as error:
        if "numpy" in str(error):
            raise HereaboutsError(
                f"picamera2 was built for the system's numpy, and another one hides it ({error}). "
                "Run `pip uninstall numpy` in this environment, then deploy/install.sh."
            ) from error
        raise HereaboutsError(
            f"picamera2 cannot be imported ({error}). Run `sudo apt install python3-picamera2`, "
            "and use a venv made with --system-site-packages, as deploy/install.sh does."
        ) from error
    return picamera2


class PiCamera(Camera):
    def __init__(self) -> None:
        library = import_picamera2()
        if not library.Picamera2.global_camera_info():
            raise HereaboutsError(
                "picamera: no camera module was found. Power off, reseat both ends of the ribbon "
                "cable, and check with: rpicam-hello --list-cameras"
            )
        self._camera = library.Picamera2()
        self._request: Any = None
        self._sensor_fps: float = _FULL_FPS
        self._good_light_fps: float = _FULL_FPS
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        camera = self._camera
        if "ColorFilterArrangement" not in camera.camera_properties:
            raise HereaboutsError('picamera: found a USB camera. Set `source = "/dev/video0"`.')
        mode, (x, y, width, height) = self._widest_mode()
        size = FRAME_WIDTH_PX, 2 * round(FRAME_WIDTH_PX * height / width / 2)
        # An exposure that spans whole flickers of a lamp, in microseconds, shows no bands.
        wanted = _FIXED_CONTROLS | {"AeFlickerPeriod": round(1e6 / (2 * mains_hz()))}
        controls = {k: v for k, v in wanted.items() if k in camera.camera_controls}
        self._configure(mode, size, controls=controls | _frame_length(_FULL_FPS), buffer_count=4)
        camera.start()
        model = camera.camera_properties["Model"]
        self.note = CameraNote(model, crop_px=(x, y, width, height))
        self.fov_deg = nominal_fov_deg(model)

    def _widest_mode(self) -> tuple[Size, _Crop]:
        """Return the size that selects the smallest mode with the widest view, and that view.

        Left to itself, picamera2 serves a small frame from a mode that crops. Its `sensor_modes`
        would tell which do, but allocates raw buffers for each, more than a Zero 2 W can spare.
        """
        width, height = self._camera.sensor_resolution
        crops: dict[Size, _Crop] = {}
        for binning in (4, 2, 1):
            mode = width // binning, height // binning
            self._configure(mode, _PROBE_SIZE, buffer_count=1)
            _, crops[mode], _ = self._camera.camera_controls["ScalerCrop"]
        return max(crops.items(), key=lambda entry: entry[1][2] * entry[1][3])

    def _configure(self, mode: Size, size: Size, **options: Any) -> None:
        self._camera.configure(
            self._camera.create_video_configuration(
                main={"size": size, "format": "RGB888"},  # which lies in memory as B, G, R
                raw=None,  # or each buffer gets a twin as large as the mode
                sensor={"output_size": mode},  # the nearest mode is taken
                queue=False,  # a queued frame is an old one
                **options,
            )
        )

    def grab(self) -> float:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=READ_TIMEOUT_S)
        except CaptureTimeout:
            raise HereaboutsError(
                "picamera: frames have stopped. Check the ribbon cable and the power supply."
            ) from None
        metadata = self._request.get_metadata()
        # Only a frame's length caps its exposure, so slow frames in dim light would be more blurred
        # than any that were enrolled.
        fps = _FULL_FPS if metadata["ExposureTime"] > _DIM_ABOVE_US else self._good_light_fps
        if fps != self._sensor_fps:
            self._sensor_fps = fps
            self._camera.set_controls(_frame_length(fps))
        return metadata["SensorTimestamp"] / 1e9

    def retrieve(self) -> Image:
        return self._request.make_array("main")  # a copy

    def set_rate(self, fps: float) -> None:
        self._good_light_fps = sensor_fps(fps)

    def close(self) -> None:
        self._release()
        self._camera.cancel_all_and_flush()  # or stopping queues behind a capture that timed out
        self._camera.close()

    def _release(self) -> None:
        request, self._request = self._request, None
        if request:
            request.release()


def _frame_length(fps: float) -> dict[str, Any]:
    length_us = round(1e6 / fps)  # libcamera lengthens it for a mode that cannot go so fast
    return {"FrameDurationLimits": (length_us, length_us)}
