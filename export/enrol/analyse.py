"""Turn clips into features of varied views, and keep those so that no clip is analysed twice."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, cycle, islice
from pathlib import Path

import cv2
import msgspec
import numpy as np

from hereabouts.device.files import reading
from hereabouts.export.clips import Clip
from hereabouts.export.enrol.augment import Augmenter
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.network.graph import Graph
from hereabouts.export.network.quantise import float_network, int8_network
from hereabouts.export.progress import on_all_cores
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import replacing
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Extractor, Features
from hereabouts.models.places.sight import Sight
from hereabouts.models.places.view import View, shrunk, working_size

_RECIPE = 3  # raise it whenever the features of a clip would come out differently
_FRAMES_PER_S = 3.4
_MOST_FRAMES = 150  # from one clip, spread over all of it
_VIEWS = 300  # made of each clip
_CHECK_FRAMES = 8


@dataclass(frozen=True)
class Analysis:
    views: Features  # the clip's frames, then varied copies of them
    check_int8: Features  # some of the frames
    check_float: Features  # the same, through the float network
    fault: str

    def pack(self) -> bytes:
        arrays = {
            f"{name}.{key}": array
            for name in ("views", "check_int8", "check_float")
            for key, array in vars(getattr(self, name)).items()
        }
        return pack_arrays({**arrays, "fault": np.array(self.fault)})

    @classmethod
    def unpack(cls, content: bytes) -> "Analysis":
        arrays = unpack_arrays(content)
        views, int8, exact = (
            Features(arrays[f"{name}.cells"], arrays[f"{name}.scene"])
            for name in ("views", "check_int8", "check_float")
        )
        return cls(views, int8, exact, str(arrays["fault"]))


def joined(parts: Sequence[Features]) -> Features:
    return Features(
        *(np.concatenate(arrays) for arrays in zip(*(vars(p).values() for p in parts), strict=True))
    )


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


class Store:
    """Analyses in a home's `analysed` folder, by fingerprint, for one lens."""

    def __init__(self, home: Path, lens: Lens) -> None:
        self._folder, self._suffix = home / "analysed", f"-{_hash([_RECIPE, lens])}.views"

    def __contains__(self, fingerprint: str) -> bool:
        return self._path(fingerprint).is_file()

    def get(self, fingerprint: str) -> Analysis | None:
        with suppress(OSError, HereaboutsError):
            return Analysis.unpack(self._path(fingerprint).read_bytes())
        return None  # a damaged one is made again

    def update(self, fresh: dict[str, Analysis], used: Sequence[str]) -> None:
        for fingerprint, analysis in fresh.items():
            with replacing(self._path(fingerprint)) as draft:
                draft.write_bytes(analysis.pack())
        for stale in set(self._folder.glob("*.views")) - set(map(self._path, used)):
            stale.unlink()

    def _path(self, fingerprint: str) -> Path:
        return self._folder / (fingerprint + self._suffix)


class Analyser:
    def __init__(self, lens: Lens, backbone: Graph) -> None:
        self._lens, view = lens, View(lens)
        self._sight, self._augment = Sight(view), Augmenter(view)
        self._int8 = Extractor(view, int8_network(backbone))
        self._float = Extractor(view, float_network(backbone))

    def analyse(self, clips: dict[str, Clip]) -> dict[str, Analysis]:
        """Return the analysis of each clip, by its fingerprint."""

        def work(key: str) -> Analysis:
            return self._analysis(clips[key], seed=int(key, 16))

        return dict(zip(clips, on_all_cores(work, list(clips), "Analysing clips"), strict=True))

    def decoy(self, clip: Clip) -> Features:
        """Return views of a place that is like the clip's and is not: the same, upside down."""
        return self._analysis(clip, seed=0, upside_down=True).views

    def _analysis(self, clip: Clip, seed: int, upside_down: bool = False) -> Analysis:
        sight, rng = self._sight, np.random.default_rng(seed)
        size = working_size(self._lens.image_size)
        frames = []
        for frame in spread_frames(clip, self._lens, _FRAMES_PER_S, _MOST_FRAMES):
            image = cv2.flip(frame.image, 0) if upside_down else frame.image
            frames.append((shrunk(image, size), shrunk(image, (2 * size[0], 2 * size[1]))))
        if not frames:
            raise HereaboutsError(
                f"{clip.recording.path}: its stretches of {clip.place} hold no frame. "
                "Label a longer one."
            )
        fault = sight.fault([small for small, _ in frames])
        frames = [pair for pair in frames if not sight.blindness(sight.thumbnail(pair[0]))]
        if not frames:
            raise HereaboutsError(f"{clip.recording.path}: shows nothing; it {fault}.")
        smalls = [small for small, _ in frames]
        varied = (self._augment(*pair, rng) for pair in cycle(frames))
        checked = smalls[:: len(smalls) // _CHECK_FRAMES + 1]
        return Analysis(
            _features(self._int8, islice(chain(smalls, varied), _VIEWS)),
            _features(self._int8, checked),
            _features(self._float, checked),
            fault or "",
        )


def _features(extract: Extractor, smalls: Iterable[Image]) -> Features:
    found = [extract(small)[0] for small in smalls]
    return Features(
        np.array([one.cells for one in found], np.float16),
        np.array([one.scene for one in found], np.float16),
    )


def _hash(things: object) -> str:
    return hashlib.sha256(msgspec.json.encode(things)).hexdigest()[:20]
