"""Read a user's file, or say why not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hereabouts.models.errors import HereaboutsError


def unreadable(path: Path, error: OSError) -> HereaboutsError:
    cause = error.strerror or str(error).rstrip(".")  # a pipe, which cannot seek, has no errno
    return HereaboutsError(f"{path}: {cause}. Check the path and its permissions.")


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from error
    except UnicodeError:
        raise HereaboutsError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
