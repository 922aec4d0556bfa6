"""Keep analyses on disk, so that no clip is analysed twice."""

import hashlib
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import msgspec

from hereabouts.device.files import reading
from hereabouts.device.outputs import replacing
from hereabouts.export.clips import Clip
from hereabouts.export.enrol.analyse import RECIPE, Analysis
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.prior import Prior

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


def was_analysed(home: Path, key: str) -> bool:
    return any(_folder(home).glob(f"{key}-*.views"))


class Store:
    """A home's analyses for one lens and one prior."""

    def __init__(self, home: Path, lens: Lens, prior: Prior) -> None:
        recipe = _hash([RECIPE, lens, hashlib.sha256(prior.pack()).hexdigest()])
        self._folder, self._ending = _folder(home), f"-{recipe}.views"

    def find(self, key: str) -> Analysis | None:
        with suppress(OSError, HereaboutsError, KeyError, ValueError):
            return Analysis.unpack((self._folder / (key + self._ending)).read_bytes())
        return None  # a damaged one is made again

    def keep_only(self, keys: Collection[str], new: Mapping[str, Analysis]) -> None:
        """Write the new analyses, and delete those of clips that are gone.

        They only save time, and the home is whole without them, so a failure here is no error.
        """
        names = {key + self._ending for key in keys}
        try:
            for path in list(self._folder.glob("*.views")):
                if _OURS.fullmatch(path.name) and path.name not in names:
                    path.unlink()
            for key, analysis in new.items():
                with replacing(self._folder / (key + self._ending)) as draft:
                    draft.write_bytes(analysis.pack())
        except (OSError, HereaboutsError) as error:
            log.warning("The home is enrolled, but its clips will be analysed again. %s", error)


def _folder(home: Path) -> Path:
    return home / "analysed"


def _hash(things: object) -> str:
    return hashlib.sha256(msgspec.json.encode(things)).hexdigest()[:20]
