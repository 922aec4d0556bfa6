"""Replace files so that a crash or a full disk leaves the old content in place."""

import os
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
