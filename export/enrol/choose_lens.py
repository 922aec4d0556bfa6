"""Settle which lens the clips were recorded through."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import structs

from hereabouts.calibration.files import read_lens
from hereabouts.device.lenses.choice import choose_lens
from hereabouts.device.lenses.circle import find_circle, shrunk
from hereabouts.export.clips import Clip
from hereabouts.models.camera import CameraNote
from hereabouts.models.lens import Lens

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
    path = Path(lens_file) if lens_file else None
    lens, assumption = choose_lens(first.size, path, fov_deg, camera, read_lens)
    if assumption:
        log.info("%s If it differs, give --fov or --lens.", assumption)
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
