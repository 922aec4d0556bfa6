"""Run a detector at its own rate, and bring its late answers up to date."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import Detections, areas, turned
from hereabouts.models.objects.detector import Detector
from hereabouts.models.vision.backbone import FrameFeatures


@dataclass(frozen=True)
class Search:
    """What one detector found in one frame."""

    detector: Detector
    captured_s: float
    frame: Image
    found: Detections
    turn: Floats | None = None  # of the head since that frame, if the answer came late

    def found_now(self, lens: Lens) -> Detections:
        """Return the finds as they lie in the present frame."""
        if self.turn is None:
            return self.found
        boxes = turned(self.found.boxes, lens, self.turn)
        return replace(self.found, boxes=boxes)[areas(boxes) > 0]


class DetectorRunner:
    """With a live camera a slow detector runs in a thread, and nothing waits for it.

    With a file it runs on the spot, so that the answers do not depend on the machine's speed.
    """

    def __init__(self, detector: Detector, live: bool) -> None:
        self.detector = detector
        self._worker = ThreadPoolExecutor(1) if live and detector.slow else None
        self._job: Future[Search] | None = None
        self._turn: Floats | None = None  # since the job's frame; None if the job is not wanted
        self._started_s = -math.inf

    def update(self, t: float, features: FrameFeatures, turn: Floats | None) -> Search | None:
        """Take a frame and the head's turn to it. Return the search that ends now, if one does."""
        if self._job:
            if turn is not None and self._turn is not None:
                self._turn = turn @ self._turn
            if not self._job.done():
                return None
            job, self._job = self._job, None
            if self._turn is not None:
                return replace(job.result(), turn=self._turn)
        if t - self._started_s < self.detector.every_s - 1e-6:
            return None
        self._started_s = t
        if self._worker is None:
            return self._search(t, features)
        own = replace(features, frame=features.frame.copy())  # the caller may reuse its array
        self._job, self._turn = self._worker.submit(self._search, t, own), np.eye(3)
        return None

    def forget(self) -> None:
        """Drop the result of any search in progress."""
        self._turn = None

    def _search(self, t: float, features: FrameFeatures) -> Search:
        return Search(self.detector, t, features.frame, self.detector.find(features))
