"""Open the camera that the settings name, as it is mounted."""

import re

import cv2
from msgspec import structs

from hereabouts.device.cameras.camera import Camera
from hereabouts.device.cameras.opencv import open_jetson, open_usb
from hereabouts.device.cameras.picamera import PiCamera
from hereabouts.device.settings import USB_CAMERA, Settings, is_live, source_of
from hereabouts.models.arrays import Image

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def open_camera(settings: Settings) -> Camera:
    """Open any source as a camera. A file is upright already, and is replayed."""
    source = source_of(settings)
    if not is_live(source):
        # Not imported sooner, since a board's own camera needs none of FFmpeg's memory.
        from hereabouts.device.cameras.replay import Replay
        from hereabouts.device.sources.recording import open_recording

        return Replay(open_recording(source))
    camera: Camera
    if source.lower() == "picamera":
        camera = PiCamera()
    elif source.lower() == "jetson":
        camera = open_jetson(settings.camera_size)
    elif re.fullmatch(USB_CAMERA, source):
        camera = open_usb(source, settings.camera_size)
    else:
        from hereabouts.device.cameras.stream import StreamCamera

        camera = StreamCamera(source)
    return _Upright(camera, settings.rotation_deg)


class _Upright(Camera):
    def __init__(self, camera: Camera, rotation_deg: int) -> None:
        self._camera, self._turn = camera, _TURNS.get(rotation_deg)
        across_deg, down_deg = camera.fov_deg or (None, None)
        fov_deg = down_deg if rotation_deg in (90, 270) else across_deg
        self.note = camera.note and structs.replace(
            camera.note, rotation_deg=rotation_deg, fov_deg=fov_deg
        )

    def grab(self) -> float:
        return self._camera.grab()

    def retrieve(self) -> Image:
        image = self._camera.retrieve()
        return image if self._turn is None else cv2.rotate(image, self._turn)

    def set_rate(self, fps: float) -> None:
        self._camera.set_rate(fps)

    def close(self) -> None:
        self._camera.close()
