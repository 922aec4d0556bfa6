"""Turn a clip into the features of many varied views."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, cycle, islice

import cv2
import numpy as np

from hereabouts.export.clips import Clip
from hereabouts.export.enrol.augment import Augmenter
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.enrol.views import as_arrays, from_arrays
from hereabouts.export.network.graph import Graph
from hereabouts.export.network.quantise import float_network, int8_network
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Extractor, Features
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.quality import QualityChecker
from hereabouts.models.vision.view import WorkingView, shrunk

RECIPE = 5  # raise it whenever the features of a clip would come out differently
VIEWS = 300  # made of each clip
_FRAMES_PER_S = 3.4
_MOST_FRAMES = 150  # from one clip, spread over all of it
_CHECK_FRAMES = 8


@dataclass(frozen=True)
class Findings:
    """The small part of an analysis, which enrolment holds for every clip."""

    int8: Features  # of some frames, for `export` to check
    exact: Features  # the same, through the float network
    fault: str  # empty for a good clip


@dataclass(frozen=True)
class Analysis:
    views: Features  # the clip's frames, then varied copies of them
    findings: Findings

    def pack(self) -> bytes:
        arrays = as_arrays(views=self.views, int8=self.findings.int8, exact=self.findings.exact)
        return pack_arrays({**arrays, "fault": np.array(self.findings.fault)})

    @classmethod
    def unpack(cls, content: bytes) -> "Analysis":
        arrays = unpack_arrays(content)
        views, int8, exact = (from_arrays(arrays, name) for name in ("views", "int8", "exact"))
        return cls(views, Findings(int8, exact, str(arrays["fault"])))


class Analyser:
    def __init__(self, lens: Lens, backbone: Graph) -> None:
        self._lens, self._view = lens, WorkingView(lens)
        self._quality, self._augment = QualityChecker(self._view), Augmenter(self._view)
        self._extract = Extractor(self._view)
        self._int8 = Backbone(self._view, int8_network(backbone))
        self._exact = Backbone(self._view, float_network(backbone))

    def analyse(self, clip: Clip, seed: int, upside_down: bool = False) -> Analysis:
        frames, fault = self._frames(clip, upside_down)
        rng = np.random.default_rng(seed)
        smalls = [small for small, _ in frames]
        varied = (self._augment(small, large, rng) for small, large in cycle(frames))
        checked = smalls[:: len(smalls) // _CHECK_FRAMES + 1]
        return Analysis(
            self._features(self._int8, islice(chain(smalls, varied), VIEWS)),
            Findings(
                self._features(self._int8, checked), self._features(self._exact, checked), fault
            ),
        )

    def _frames(self, clip: Clip, upside_down: bool) -> tuple[list[tuple[Image, Image]], str]:
        """Return the frames that show something, at the working size and twice it, and a fault."""
        quality, (width, height) = self._quality, self._view.size
        frames = []
        for frame in spread_frames(clip, self._lens, _FRAMES_PER_S, _MOST_FRAMES):
            image = cv2.flip(frame.image, 0) if upside_down else frame.image
            frames.append((shrunk(image, (width, height)), shrunk(image, (2 * width, 2 * height))))
        if not frames:
            raise HereaboutsError(
                f"{clip.recording.path}: its stretches of {clip.place} hold no frame. "
                "Label a longer one."
            )
        fault = quality.fault([small for small, _ in frames]) or ""
        frames = [pair for pair in frames if not quality.check_alone(pair[0]).blind_reason]
        if not frames:
            raise HereaboutsError(f"{clip.recording.path}: shows nothing; it {fault}.")
        return frames, fault

    def _features(self, backbone: Backbone, smalls: Iterable[Image]) -> Features:
        found = [self._extract(backbone(small)) for small in smalls]
        return Features(
            np.array([one.cells for one in found], np.float16),
            np.array([one.scene for one in found], np.float16),
        )
