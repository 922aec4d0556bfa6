"""The camera note that `record` leaves beside a clip: `desk.camera.json` for `desk.mp4`."""

from pathlib import Path

import msgspec

from hereabouts.device.files import read_text
from hereabouts.device.outputs import NOTE_SUFFIX, replacing
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError


def note_path(clip: Path) -> Path:
    return clip.parent / ((clip.name if clip.is_dir() else clip.stem) + NOTE_SUFFIX)


def read_note(clip: Path) -> CameraNote | None:
    path = note_path(clip)
    if not path.exists():
        return None
    try:
        return msgspec.json.decode(read_text(path), type=CameraNote)
    except msgspec.DecodeError as error:
        raise HereaboutsError(
            f"{path}: is not a camera note ({error}). Copy it from the device again, or delete it."
        ) from error


def write_note(clip: Path, note: CameraNote) -> None:
    with replacing(note_path(clip)) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(note)) + b"\n")
