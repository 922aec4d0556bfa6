"""A home: the folder that `enroll` writes and `export` reads. It holds no pictures.

Its one essential file has the form of a bundle, with each network still a `NAME.graph` part.
"""

import os
from pathlib import Path

from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.errors import HereaboutsError

ENROLMENT = "enrolment.bin"
CHECK = "check.npz"  # features of enrolment frames, from the float and the int8 network


def read_home(home: Path) -> Bundle:
    if not (home / ENROLMENT).is_file():
        raise HereaboutsError(
            f"{home}: is not a home. Give the folder that `hereabouts enroll CLIPS -o HOME` wrote."
        )
    return read_bundle(home / ENROLMENT, remedy="Enrol again.")


def relative(path: Path, folder: Path) -> str | None:
    """Return a way from `folder` to `path` that holds when both are moved together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return None
