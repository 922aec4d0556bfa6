"""The lens that the user states, or else the likeliest one."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hereabouts.device.lenses.file import load_lens
from hereabouts.device.lenses.known import nominal_fov_deg
from hereabouts.models.arrays import Size
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens, Model

ASSUMED_FOV_DEG = 110.0


class Choice(NamedTuple):
    lens: Lens
    assumption: str | None = None  # a sentence for the user, if they stated no lens


def choose_lens(
    size: Size,
    lens_file: Path | None,
    fov_deg: float | None,
    camera: CameraNote | None,
    read: Callable[[Path, Size], Lens] = load_lens,
) -> Choice:
    """Return the lens for upright frames of this size."""
    if lens_file and fov_deg is not None:
        raise HereaboutsError("A lens file and a field of view are both given. Choose one.")
    if lens_file:
        return Choice(read(lens_file, size))
    if fov_deg is not None:
        return Choice(Lens.from_fov(size, fov_deg))
    model: Model = "equidistant"
    fov_deg, why = ASSUMED_FOV_DEG, ""
    if camera and camera.fov_deg:
        fov_deg, why = camera.fov_deg, f", as is nominal for {camera.camera}"
        if fov_deg in (nominal_fov_deg(camera.camera) or ()):
            model = "pinhole"  # these keep lines straight, as their two angles show
    assumption = f"Assuming a lens that sees {fov_deg:g} degrees across{why}."
    return Choice(Lens.from_fov(size, fov_deg, model), assumption)
