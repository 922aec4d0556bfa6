"""Turn a clip into a memory, and into what `enroll` and `export` check."""

from dataclasses import dataclass

import numpy as np

from hereabouts.device.network.graph import Graph
from hereabouts.device.network.quantise import float_network, int8_network
from hereabouts.export.clips import Clip
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.enrol.views import as_arrays, from_arrays
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import pack_arrays, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Features
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.learner import FRAMES_PER_S, Learner, learned
from hereabouts.models.places.memory import Memory, pack_memories, unpack_memories
from hereabouts.models.places.prior import Prior
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.quality import QualityChecker
from hereabouts.models.vision.view import WorkingView

RECIPE = 7  # raise it whenever the analysis of a clip would come out differently
_MOST_FRAMES = 150  # from one clip, spread over all of it
_CHECK_FRAMES = 8


@dataclass(frozen=True)
class Analysis:
    memory: Memory
    int8: Features  # of some frames, for `export` to check
    exact: Features  # the same, through the float network
    fault: str  # empty for a good clip

    def pack(self) -> bytes:
        arrays = as_arrays(int8=self.int8, exact=self.exact) | {"fault": np.array(self.fault)}
        return pack_arrays(arrays | {"memory": np.frombuffer(pack_memories([self.memory]), "u1")})

    @classmethod
    def unpack(cls, content: bytes) -> "Analysis":
        arrays = unpack_arrays(content)
        (memory,) = unpack_memories(arrays["memory"].tobytes())
        int8, exact = from_arrays(arrays, "int8"), from_arrays(arrays, "exact")
        return cls(memory, int8, exact, str(arrays["fault"]))


class Analyser:
    def __init__(self, lens: Lens, backbone: Graph) -> None:
        self._lens, self.view = lens, WorkingView(lens)
        self.layout = Layout.of(self.view)
        self._quality = QualityChecker(self.view)
        self.learner = Learner(Backbone(self.view, int8_network(backbone)))
        self._exact = Learner(Backbone(self.view, float_network(backbone)))

    def analyse(self, clip: Clip, prior: Prior, seed: int) -> Analysis:
        frames, fault = self.frames(clip)
        memory = learned(prior, self.learner.views(frames, seed), self.layout)
        checked = [small for small, _ in frames[:: len(frames) // _CHECK_FRAMES + 1]]
        return Analysis(
            memory, self.learner.features(checked), self._exact.features(checked), fault
        )

    def frames(self, clip: Clip) -> tuple[list[tuple[Image, Image]], str]:
        """Return the frames that show something, as the learner keeps them, and a fault."""
        spread = spread_frames(clip, self._lens, FRAMES_PER_S, _MOST_FRAMES)
        frames = [self.learner.kept(frame.image) for frame in spread]
        if not frames:
            raise HereaboutsError(
                f"{clip.recording.path}: its stretches of {clip.place} hold no frame. "
                "Label a longer one."
            )
        fault = self._quality.fault([small for small, _ in frames]) or ""
        frames = [pair for pair in frames if not self._quality.check_alone(pair[0]).blind_reason]
        if not frames:
            raise HereaboutsError(f"{clip.recording.path}: shows nothing; it {fault}.")
        return frames, fault
