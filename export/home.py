"""A home: the folder that `enroll` writes and `export` reads. It holds no pictures.

Its one essential file has the form of a bundle, with each network still a `NAME.graph` part.
"""

import os
from pathlib import Path

from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.errors import HereaboutsError

ENROLMENT = "enrolment.bin"
# These parts stay on the laptop.
CHECK = "check.npz"  # features of enrolment frames, from the float and the int8 network
CLIPS = "clips.txt"  # the way from the home to its clips


def read_home(home: Path) -> Bundle:
    if not (home / ENROLMENT).is_file():
        raise HereaboutsError(
            f"{home}: is not a home. Give the folder that `hereabouts enroll CLIPS -o HOME` wrote."
        )
    return read_bundle(home / ENROLMENT, remedy="Enrol again.")


def clips_part(clips: Path, home: Path) -> bytes:
    """Return a way from a home to its clips that holds when both are moved together."""
    clips, home = clips.resolve(), home.resolve()
    way = Path(os.path.relpath(clips, home)) if clips.drive == home.drive else clips
    return os.fsencode(way.as_posix())


def clips_of(home: Path, enrolment: Bundle) -> Path:
    """Return where the clips lay when the home was enrolled."""
    way = os.fsdecode(enrolment.parts.get(CLIPS, b"../clips"))
    return (home.resolve() / way).resolve()
