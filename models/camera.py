"""How a camera was set up, noted beside clips and in bundles so that a mismatch is caught."""

from typing import Literal

from msgspec import Struct


class CameraNote(Struct, frozen=True):
    camera: str  # the sensor or device model
    rotation_deg: Literal[0, 90, 180, 270] = 0  # clockwise, to make frames upright
    crop_px: tuple[int, int, int, int] | None = None  # x, y, width, height on the full sensor
    fov_deg: float | None = None  # nominal, across the upright frame, where the camera is known
    format_version: Literal[1] = 1
