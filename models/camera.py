"""How a camera was set up, noted beside clips and in bundles so that a mismatch is caught."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError


class CameraNote(Struct, frozen=True):
    camera: str  # the sensor or device model
    rotation_deg: Literal[0, 90, 180, 270] = 0  # clockwise, to make frames upright
    crop_px: tuple[int, int, int, int] | None = None  # x, y, width, height on the full sensor
    fov_deg: float | None = None  # nominal, across the upright frame, where the camera is known
    format_version: Literal[1] = 1

    def __str__(self) -> str:
        crop = ", sensor area {2}x{3} at ({0}, {1})".format(*self.crop_px) if self.crop_px else ""
        return f"{self.camera}, turned {self.rotation_deg} degrees{crop}"

    def check_same(self, other: "CameraNote", mine: object, theirs: object) -> None:
        """Refuse another camera, crop or rotation, naming where each note came from."""
        if str(self) != str(other):
            raise HereaboutsError(
                f"{theirs}: is ({other}), but {mine} was made with ({self}). Use the same camera "
                "and `rotation_deg` throughout, or record and enrol again."
            )


@dataclass(frozen=True)
class SourceFormat:
    """What must match between a source and a bundle."""

    name: str
    size: Size
    note: CameraNote | None = None
