"""The one network pass, whose maps serve places and objects alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.bundle import Bundle
from hereabouts.models.network import Network
from hereabouts.models.vision.view import WorkingView

# The network's outputs, at strides 8, 16, 32 and 32.
FINE, MIDDLE, DEEP, WIDE = MAPS = ("blocks.1.1", "blocks.2.5", "blocks.3.5", "blocks.4.0")


@dataclass(frozen=True)
class FrameFeatures:
    frame: Image  # as captured
    small: Image  # the frame at the working size
    exposed: Image  # and as the network got it
    encoded: Mapping[str, Ints]  # the maps, as the network gave them
    network: Network
    fresh: bool = True  # False if `exposed` and the maps are those of an earlier, similar frame

    def map(self, name: str) -> Floats:
        """Return one of `MAPS` as (height, width, channels) real values."""
        return self.network.decode(name, self.encoded[name])

    def reused_for(self, frame: Image, small: Image) -> "FrameFeatures":
        return replace(self, frame=frame, small=small, fresh=False)


@dataclass(frozen=True)
class Backbone:
    view: WorkingView
    network: Network

    @classmethod
    def from_bundle(cls, bundle: Bundle, threads: int = 1) -> "Backbone":
        network = Network.from_bundle(bundle, "backbone", threads)
        return cls(WorkingView(bundle.manifest.lens), network)

    def __call__(self, small: Image, frame: Image | None = None) -> FrameFeatures:
        """Take a frame at the working size, and the frame itself if it is at hand."""
        exposed = self.view.exposed(small)
        encoded = self.network.run({"image": cv2.cvtColor(exposed, cv2.COLOR_BGR2BGRA)})
        frame = small if frame is None else frame
        return FrameFeatures(frame, small, exposed, encoded, self.network)
