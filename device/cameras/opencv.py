"""The cameras that OpenCV reads: USB, and Jetson CSI through GStreamer."""

import os
import re
import sys
import time
from pathlib import Path

import cv2

from hereabouts.device.cameras.camera import FRAME_WIDTH_PX, READ_TIMEOUT_S, Camera
from hereabouts.device.sources.frame import silence_opencv
from hereabouts.models.arrays import Image, Size
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

_JETSON_SENSOR = (1640, 1232)  # the whole field of an IMX219


class OpenCvCamera(Camera):
    def __init__(self, capture: cv2.VideoCapture, note: CameraNote, name: str, fix: str) -> None:
        self._capture, self.note, self._name, self._fix = capture, note, name, fix
        if not capture.isOpened():
            raise HereaboutsError(f"{name}: cannot be opened. {fix}")

    def grab(self) -> float:
        if not self._capture.grab():
            raise HereaboutsError(f"{self._name}: frames have stopped. {self._fix}")
        return time.monotonic()

    def retrieve(self) -> Image:
        decoded, image = self._capture.retrieve()
        if not decoded:
            raise HereaboutsError(f"{self._name}: sent a damaged frame. {self._fix}")
        return image

    def close(self) -> None:
        self._capture.release()


def open_usb(device: str, size: Size | None) -> Camera:
    """Open a camera by its index or its path under /dev."""
    silence_opencv()
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(READ_TIMEOUT_S))
    by_index = device.isdecimal()
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    capture = cv2.VideoCapture(int(device) if by_index else device, backend)
    if size:
        # Uncompressed, USB 2 carries large frames at a few a second.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    if capture.set(cv2.CAP_PROP_AUTOFOCUS, 0):
        capture.set(cv2.CAP_PROP_FOCUS, 0)  # far, and not wherever it last happened to be
    node = f"video{device}" if by_index else Path(device).resolve().name
    label = Path("/sys/class/video4linux", node, "name")
    model = label.read_text(errors="replace").strip() if label.exists() else "USB camera"
    fix = (
        "Check that it is plugged in, that no other program has it, and that you may use it "
        "(group `video` on Linux; on macOS, allow it and try again). --source chooses another "
        "camera, or a file."
    )
    return OpenCvCamera(capture, CameraNote(model), f"Camera {device}", fix)


def open_jetson(sensor_size: Size | None) -> Camera:
    if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
        raise HereaboutsError(
            f"jetson: the OpenCV at {cv2.__file__} has no GStreamer. Uninstall pip's "
            "opencv-python-headless, which hides JetPack's; deploy/install.sh keeps JetPack's."
        )
    silence_opencv()
    width, height = sensor_size or _JETSON_SENSOR
    scaled_height = 2 * round(FRAME_WIDTH_PX * height / width / 2)
    pipeline = (
        'nvarguscamerasrc exposuretimerange="100000 20000000" ! '  # nanoseconds, against blur
        f"video/x-raw(memory:NVMM),width={width},height={height},framerate=30/1 ! nvvidconv ! "
        f"video/x-raw,width={FRAME_WIDTH_PX},height={scaled_height},format=BGRx ! videoconvert ! "
        "video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false"
    )
    fix = "Check the ribbon cable and `camera_size`; then: sudo systemctl restart nvargus-daemon"
    # Set nothing, not even a timeout on opening: OpenCV 4.8 stops the pipeline for each property.
    capture = cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)
    return OpenCvCamera(capture, CameraNote(f"Jetson CSI {width}x{height}"), "jetson", fix)
