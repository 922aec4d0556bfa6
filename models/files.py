"""Replace files so that a crash or a full disk leaves the old content in place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hereabouts.models.errors import HereaboutsError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write; it takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise HereaboutsError(
            f"{path}: cannot be written ({error.strerror}). "
            "Check the path, its permissions and the free space."
        ) from error


def keep_previous(path: Path) -> Path | None:
    """Copy a file that is about to be replaced to NAME.previous.EXT, and return that path."""
    if not path.is_file():
        return None
    previous = path.with_name(f"{path.stem}.previous{path.suffix}")
    with replacing(previous) as draft:
        shutil.copyfile(path, draft)
    return previous
