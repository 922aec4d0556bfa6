"""Run a general detector at its own rate, and bring its late answers up to date."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import Detections, areas, turned
from hereabouts.models.objects.detector import Detector


class Searched(NamedTuple):
    captured_s: float
    image: Image
    found: Detections


class Searcher:
    """Searches one frame in each period of capture time.

    With a live camera the detector runs in a thread and nothing waits for it. With a file it runs
    on the spot, so that the answers do not depend on the machine's speed.
    """

    def __init__(self, detector: Detector, live: bool) -> None:
        self._detector = detector
        self._worker = ThreadPoolExecutor(1) if live else None
        self._job: Future[Searched] | None = None
        self._job_wanted = False
        self._started_s = -math.inf
        self._turn = np.eye(3)  # of the head, since the job's frame
        self.ended: Searched | None = None  # the search that the last `offer` ended, if any

    def offer(self, t: float, image: Image, turn: Floats | None, lens: Lens) -> Detections | None:
        """Take a frame and the head's turn to it. Return boxes in it, if a search has ended."""
        self.ended = None
        if turn is not None:
            self._turn = turn @ self._turn
        if self._job:
            if not self._job.done():
                return None
            job, self._job = self._job, None
            if self._job_wanted:
                self.ended = job.result()
                found = self.ended.found
                boxes = turned(found.boxes, lens, self._turn)
                return Detections(boxes, found.scores, found.kinds)[areas(boxes) > 0]
        if t - self._started_s < self._detector.spec.every_s - 1e-6:
            return None
        self._started_s = t
        if self._worker is None:
            self.ended = self._search(t, image)
            return self.ended.found
        self._job = self._worker.submit(self._search, t, image.copy())
        self._job_wanted, self._turn = True, np.eye(3)
        return None

    def forget(self) -> None:
        """Drop the result of any search in progress."""
        self._job_wanted, self.ended = False, None

    def _search(self, t: float, image: Image) -> Searched:
        return Searched(t, image, self._detector.detect(image, self._detector.spec.min_score))
