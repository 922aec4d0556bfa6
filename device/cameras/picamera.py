"""The Raspberry Pi's camera module, through picamera2."""

import os
from concurrent.futures import TimeoutError as CaptureTimeout
from typing import Any

from hereabouts.device.cameras.camera import FRAME_WIDTH_PX, READ_TIMEOUT_S, Camera
from hereabouts.models.arrays import Image
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

# Other sensors are sold behind all sorts of lenses.
_FOV_DEG = {"imx708": (66.0, 41.0), "imx708_wide": (102.0, 67.0)}
_FIXED_CONTROLS = {
    "AeExposureMode": 1,  # short: more gain, less blur
    "AfMode": 0,  # manual, since focusing changes the view
    "LensPosition": 1.0,  # dioptres
}


def sensor_fps(wanted_fps: float) -> float:
    """A frame's length caps its exposure, so the sensor runs faster than frames are wanted."""
    return min(max(3 * wanted_fps, 5), 30)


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
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        camera = self._camera
        # Reading the modes reconfigures the camera, so it comes first. Left to itself, picamera2
        # serves a small frame from a mode that crops.
        modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
        if not modes:
            raise HereaboutsError('picamera: found a USB camera. Set `source = "/dev/video0"`.')
        mode = max(modes, key=_widest_then_smallest)
        self._fastest_fps = mode["fps"]
        x, y, width, height = mode["crop_limits"]
        size = FRAME_WIDTH_PX, 2 * round(FRAME_WIDTH_PX * height / width / 2)
        controls = {k: v for k, v in _FIXED_CONTROLS.items() if k in camera.camera_controls}
        camera.configure(
            camera.create_video_configuration(
                # RGB888 lies in memory as B, G, R.
                main={"size": size, "format": "RGB888"},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                controls=controls | self._frame_length(30),
                buffer_count=4,
                queue=False,  # a queued frame is an old one
            )
        )
        camera.start()
        model = camera.camera_properties["Model"]
        self.note = CameraNote(model, crop_px=(x, y, width, height))
        self.fov_deg = _FOV_DEG.get(model.removesuffix("_noir"))

    def grab(self) -> float:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=READ_TIMEOUT_S)
        except CaptureTimeout:
            raise HereaboutsError(
                "picamera: frames have stopped. Check the ribbon cable and the power supply."
            ) from None
        return self._request.get_metadata()["SensorTimestamp"] / 1e9

    def retrieve(self) -> Image:
        return self._request.make_array("main")  # a copy

    def set_rate(self, fps: float) -> None:
        self._camera.set_controls(self._frame_length(sensor_fps(fps)))

    def close(self) -> None:
        self._release()
        self._camera.cancel_all_and_flush()  # or stopping queues behind a capture that timed out
        self._camera.close()

    def _frame_length(self, fps: float) -> dict[str, Any]:
        length_us = round(1e6 / min(fps, self._fastest_fps))
        return {"FrameDurationLimits": (length_us, length_us)}

    def _release(self) -> None:
        request, self._request = self._request, None
        if request:
            request.release()


def _widest_then_smallest(mode: dict[str, Any]) -> tuple[int, int, int]:
    _, _, width, height = mode["crop_limits"]
    return width * height, -mode["size"][0], mode["bit_depth"]
