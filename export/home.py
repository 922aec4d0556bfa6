"""A home: the folder that `enroll` writes and `export` reads. It holds no pictures.

Its one essential file has the form of a bundle, with each network still a `NAME.graph` part.
"""

import os
from contextlib import suppress
from pathlib import Path

from hereabouts.device.network.graph import unpack_graph
from hereabouts.device.network.quantise import int8_network
from hereabouts.device.outputs import check_outputs
from hereabouts.device.sources.kinds import is_photo, is_video, listing
from hereabouts.models.bundle import Bundle, loading, read_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.places.migration import migrated

ENROLMENT = "enrolment.bin"
# These parts stay on the laptop.
CHECK = "check.npz"  # features of enrolment frames, from the float and the int8 network
CLIPS = "clips.txt"  # the way from the home to its clips


def read_home(home: Path) -> Bundle:
    if not (home / ENROLMENT).is_file():
        raise HereaboutsError(
            f"{home}: is not a home. Give the folder that `hereabouts enroll CLIPS -o HOME` wrote."
        )
    stored = read_bundle(home / ENROLMENT, remedy="Enrol again.")
    with loading():
        return migrated(stored, lambda: int8_network(unpack_graph(stored.part("places.graph"))))


def earlier_home(home: Path) -> Bundle | None:
    """Return what a home knows before it is enrolled again, unless it is new or damaged."""
    with suppress(HereaboutsError):
        return read_home(home)
    return None


def check_home(home: Path, clips: Path, *other_inputs: Path | str | None) -> None:
    """Refuse, before any long work, a folder that cannot be written or that is an input."""
    if home.is_file() or os.path.realpath(home) == os.path.realpath(clips):
        raise HereaboutsError(f"{home}: cannot become a home. Name a folder of its own with -o.")
    # A home among the clips is passed over, so a place's folder would stop being that place.
    among_clips = (
        home.is_dir()
        and clips.is_dir()
        and any(entry.is_dir() and entry.samefile(home) for entry in listing(clips))
    )
    if among_clips and any(is_video(path) or is_photo(path) for path in listing(home)):
        raise HereaboutsError(
            f"{home}: holds clips, so it cannot be a home. Name a folder of its own with -o."
        )
    enrolment = home / ENROLMENT
    check_outputs([enrolment], [*other_inputs, clips if enrolment.is_symlink() else None])


def clips_part(clips: Path, home: Path) -> bytes:
    """Return a way from a home to its clips that holds when both are moved together."""
    clips, home = clips.resolve(), home.resolve()
    way = Path(os.path.relpath(clips, home)) if clips.drive == home.drive else clips
    return os.fsencode(way.as_posix())


def clips_of(home: Path, enrolment: Bundle) -> Path:
    """Return where the clips lay when the home was enrolled."""
    way = os.fsdecode(enrolment.parts.get(CLIPS, b"../clips"))
    return (home.resolve() / way).resolve()
