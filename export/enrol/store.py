"""Keep analyses on disk, so that no clip is analysed twice and few are in memory at once."""

import hashlib
import logging
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec
import numpy as np

from hereabouts.device.files import reading
from hereabouts.device.outputs import replacing
from hereabouts.export.clips import Clip
from hereabouts.export.enrol.analyse import RECIPE, VIEWS, Analysis
from hereabouts.export.enrol.views import joined
from hereabouts.models.arrays import Ints
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Features

_OURS = re.compile(r"[0-9a-f]{20}-([a-z-]+-)?[0-9a-f]{20}\.views")

log = logging.getLogger(__name__)


def fingerprints(clips: Sequence[Clip]) -> list[str]:
    """Name each clip by its content, so that neither a new name nor a new date counts as change."""

    @cache  # a walk holds several clips
    def digest(path: Path) -> str:
        hashed = hashlib.sha256()
        with reading(path) as file:
            for block in iter(partial(file.read, 2**20), b""):
                hashed.update(block)
        return hashed.hexdigest()

    return [_hash([[digest(path) for path in clip.files], clip.stretches_s]) for clip in clips]


def was_analysed(home: Path, lens: Lens, key: str) -> bool:
    return (_folder(home) / _file_name(lens, key)).is_file()


class Store:
    """A home's analyses for one lens. New ones wait in `scratch`, so a failure changes no home."""

    def __init__(self, home: Path, lens: Lens, scratch: Path) -> None:
        self._folder, self._lens, self._scratch = _folder(home), lens, scratch

    def find(self, key: str) -> Analysis | None:
        with suppress(OSError, HereaboutsError):
            return self.read(key)
        return None  # a damaged one is made again

    def read(self, key: str) -> Analysis:
        name = _file_name(self._lens, key)
        folder = self._scratch if (self._scratch / name).exists() else self._folder
        return Analysis.unpack((folder / name).read_bytes())

    def add(self, key: str, analysis: Analysis) -> None:
        (self._scratch / _file_name(self._lens, key)).write_bytes(analysis.pack())

    def keep_only(self, keys: Collection[str]) -> None:
        """Move the new analyses into the home, and delete those of clips that are gone.

        They only save time, and the home is whole without them, so a failure here is no error.
        """
        names = {_file_name(self._lens, key) for key in keys}
        try:
            for path in list(self._folder.glob("*.views")):
                if _OURS.fullmatch(path.name) and path.name not in names:
                    path.unlink()
            for path in list(self._scratch.iterdir()):
                with replacing(self._folder / path.name) as draft:
                    shutil.move(path, draft)
        except (OSError, HereaboutsError) as error:
            log.warning("The home is enrolled, but its clips will be analysed again. %s", error)


@dataclass(frozen=True)
class StoredViews:
    """The views of a place's clips, end to end, read when they are asked for."""

    store: Store
    keys: Sequence[str]

    def __len__(self) -> int:
        return VIEWS * len(self.keys)

    def __getitem__(self, indices: Ints) -> Features:
        clips, rows = np.divmod(indices, VIEWS)
        by_clip = joined(
            [self.store.read(self.keys[c]).views[rows[clips == c]] for c in np.unique(clips)]
        )
        return by_clip[clips.argsort(kind="stable").argsort()]  # back in the order asked for


def _folder(home: Path) -> Path:
    return home / "analysed"


def _file_name(lens: Lens, key: str) -> str:
    return f"{key}-{_hash([RECIPE, lens])}.views"


def _hash(things: object) -> str:
    return hashlib.sha256(msgspec.json.encode(things)).hexdigest()[:20]
