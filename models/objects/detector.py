"""What every detector offers, whatever it looks for."""

from typing import Literal, Protocol

import numpy as np

from hereabouts.models.objects.boxes import Detections
from hereabouts.models.vision.backbone import FrameFeatures

# Objects are announced and people are counted. All three are tracked.
Role = Literal["object", "person", "hand"]


class Detector(Protocol):
    names: tuple[str, ...]  # which `Detections.kinds` index
    roles: tuple[Role, ...]  # one for each name
    every_s: float  # the least time between its searches
    min_score: float  # the least that starts or continues a track
    slow: bool  # it runs a network of its own, which a camera's frames must not wait for

    def find(self, features: FrameFeatures) -> Detections:
        """Return boxes in the pixels of `features.frame`."""


def of_role(found: Detections, detector: Detector, role: Role) -> Detections:
    return found[np.array(detector.roles)[found.kinds] == role]
