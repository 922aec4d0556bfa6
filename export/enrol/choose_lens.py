"""Settle which lens the clips were recorded through."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import structs

from hereabouts.calibration.circle import find_circle, shrunk
from hereabouts.calibration.files import read_lens
from hereabouts.export.clips import Clip
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens

ASSUMED_FOV_DEG = 110.0

log = logging.getLogger(__name__)


def shared_camera(clips: Sequence[Clip]) -> CameraNote | None:
    """Return the camera that `record` noted beside the clips, refusing a mixture."""
    noted = [(clip.recording.note, clip.recording.path) for clip in clips if clip.recording.note]
    for note, path in noted[1:]:
        noted[0][0].check_same(note, noted[0][1], path)
    return noted[0][0] if noted else None


def stated_lens(
    clips: Sequence[Clip],
    lens_file: Path | str | None,
    fov_deg: float | None,
    camera: CameraNote | None,
) -> Lens:
    """Return the user's lens or an assumed one, refusing clips of differing shapes."""
    first = clips[0].recording
    if lens_file and fov_deg is not None:
        raise HereaboutsError("A lens file and a field of view are both given. Choose one.")
    if lens_file:
        lens = read_lens(Path(lens_file), first.size)
    elif fov_deg is not None:
        lens = Lens.from_fov(first.size, fov_deg)
    else:
        nominal_deg = camera and camera.fov_deg
        lens = Lens.from_fov(first.size, nominal_deg or ASSUMED_FOV_DEG)
        log.info(
            "Assuming a lens that sees %g degrees across%s. If it differs, give --fov or --lens.",
            nominal_deg or ASSUMED_FOV_DEG,
            f", as is nominal for {camera.camera}" if camera and nominal_deg else "",
        )
    for clip in clips:
        lens.check_fits(clip.recording.size, f"{clip.recording.path}, beside {first.path}")
    return lens


def with_circle(lens: Lens, clips: Sequence[Clip]) -> Lens:
    """Return the lens with the rim of its circular image, if the clips show one."""
    if lens.circle_px:
        return lens
    alike = [clip.recording for clip in clips if clip.recording.size == lens.image_size]
    frames = [
        shrunk(frame.image)
        for recording in alike[:3]
        for frame in islice(recording.frames(1), 8)
        if frame.size == lens.image_size
    ]
    return structs.replace(lens, circle_px=find_circle(frames, lens.image_size))
