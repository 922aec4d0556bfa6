"""Replace files so that a crash or a full disk leaves the old content in place."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hereabouts.models.errors import HereaboutsError


def check_writable(path: Path, *inputs: Path) -> None:
    """Refuse, before any long work, a path that cannot become a file or is one of the inputs."""
    try:
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    except OSError as error:
        raise _unwritable(path, error.strerror) from error
    if nearest == path and not path.is_file():
        raise HereaboutsError(f"{path}: is a folder or a device. Name a file.")
    if nearest == path and any(each.exists() and path.samefile(each) for each in inputs):
        raise HereaboutsError(f"{path}: is also an input, so it is kept. Name another file.")
    folder = path.resolve().parent if nearest == path else nearest
    if not folder.is_dir():
        raise _unwritable(path, f"{folder} is no folder")
    if not os.access(folder, os.W_OK):
        raise _unwritable(path, f"{folder} is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write; it takes the place of `path` only if the block succeeds.

    As when a file is written in place, a link is followed and the permissions stay.
    """
    check_writable(path)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.draft{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # no file yet, or a card whose file system has no permissions
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from error
    with suppress(OSError):  # some network drives refuse, and the file is written all the same
        sync_folder(target.parent)


def keep_previous(path: Path) -> Path | None:
    """Copy a file that is about to be replaced to NAME.previous.EXT, and return that path."""
    if not path.is_file():
        return None
    previous = path.with_name(f"{path.stem}.previous{path.suffix}")
    with replacing(previous) as draft:
        shutil.copy(path, draft)
    return previous


def sync_folder(folder: Path) -> None:
    """Put a folder's entries on disk: a wearable is switched off by pulling its plug."""
    if sys.platform != "win32":  # which cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _unwritable(path: Path, cause: str | None) -> HereaboutsError:
    return HereaboutsError(
        f"{path}: cannot be written ({cause}). Check the path, its permissions and the free "
        "space, and close any program that has it open."
    )
