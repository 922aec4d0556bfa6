"""List everything under a folder."""

from collections.abc import Iterator
from pathlib import Path

from hereabouts.device.sources.kinds import listing

MAX_DEPTH = 6  # which also ends a loop of links


def walk(folder: Path, depth: int = MAX_DEPTH) -> Iterator[Path]:
    """Yield the files in natural order, less stray ones."""
    for path in listing(folder):
        if not path.is_dir():
            yield path
        elif depth:
            yield from walk(path, depth - 1)
