"""The object stage: each detector finds, its tracker follows, and the announcer speaks for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import Event, ObjectsEvent, SeenObject
from hereabouts.models.lens import Lens
from hereabouts.models.objects.announcer import Announcer
from hereabouts.models.objects.boxes import to_corner, turned
from hereabouts.models.objects.detector import Detector
from hereabouts.models.objects.parts import open_detectors, open_predictor
from hereabouts.models.objects.predictor import Predictor
from hereabouts.models.objects.runner import DetectorRunner, Search
from hereabouts.models.objects.tracker import Track, Tracker, boxes_of
from hereabouts.models.vision.backbone import FrameFeatures
from hereabouts.models.vision.motion import Motion, MotionMeter

_NEARING_PER_S = 0.2  # the growth of a box, as a share of its size, that deserves more looks


@dataclass(frozen=True)
class Objects:
    events: Sequence[Event] = ()
    searches: Sequence[Search] = ()  # those that ended at this look
    every_s: float = math.inf  # how soon the next look would help


@dataclass(frozen=True)
class TrackedObject:
    number: int
    name: str
    box: Floats
    score: float  # the detector's
    next_score: float  # the predictor's


class ObjectStage:
    """Boxes are in the pixels of the frames given."""

    def __init__(
        self, lens: Lens, detectors: Sequence[Detector], predictor: Predictor, live: bool = False
    ) -> None:
        self._lens, self._predictor, self._meter = lens, predictor, MotionMeter(lens)
        self._runners = [DetectorRunner(detector, live) for detector in detectors]
        # A kind stands for one name of one detector.
        self._names = [name for detector in detectors for name in detector.names]
        self._roles = [role for detector in detectors for role in detector.roles]
        self._first_kinds = np.cumsum([0, *(len(detector.names) for detector in detectors)])
        self.forget()

    @classmethod
    def from_bundle(cls, bundle: Bundle, threads: int = 1, live: bool = False) -> "ObjectStage":
        detectors = open_detectors(bundle, threads)
        return cls(bundle.manifest.lens, detectors, open_predictor(bundle), live)

    def update(self, t: float, features: FrameFeatures, motion: Motion) -> Objects:
        size = features.frame.shape[1], features.frame.shape[0]
        if size != self._lens.image_size:
            self._lens = self._lens.resized(size)
            self.forget()
        turn = motion.after_from_before if motion.elapsed_s else None
        searches, every_s = [], math.inf
        for runner, tracker, first in zip(
            self._runners, self._trackers, self._first_kinds, strict=False
        ):
            tracker.advance(t, turn)
            if search := runner.update(t, features, turn):
                searches.append(search)
                found = search.found_now(self._lens)
                lost_bearings = motion.after_from_before is None
                tracker.update(replace(found, kinds=found.kinds + first), lost_bearings)
            if any(x.growth_per_s > _NEARING_PER_S for x in self._objects_among(tracker.shown)):
                every_s = min(every_s, runner.detector.every_s)

        shown = self._shown()
        if shown:
            self._sketch = self._meter.sketch(features.small)
        seen = [
            SeenObject(self._names[x.kind], round(x.score, 3), to_corner(x.box, size))
            for x in shown
        ]
        self._announcer.turn(motion.after_from_before)
        announced = self._announcer.review(t, self._objects_among(shown), self._sketch)
        return Objects([ObjectsEvent(round(t, 3), seen), *announced], searches, every_s)

    def forget(self) -> None:
        """Drop all that has been seen."""
        numbers, sure_scores = count(1), []
        self._trackers: list[Tracker] = []
        for runner in self._runners:
            runner.forget()
            self._trackers.append(Tracker(self._lens, runner.detector.min_score, numbers))
            sure_scores += [self._trackers[-1].sure_score] * len(runner.detector.names)
        self._announcer = Announcer(self._lens, self._names, self._predictor, sure_scores)
        self._sketch = np.zeros((0, 0), np.uint8)  # of the last frame that showed anything

    def tracked(self, frame: Image) -> list[TrackedObject]:
        """Return the objects as they lie in this frame, which may be later than the last look."""
        if not (tracks := self._shown()):
            return []
        boxes, scores = boxes_of(tracks), self._announcer.scores()
        turn = self._meter.between(self._sketch, self._meter.sketch(frame)).after_from_before
        if turn is not None:
            boxes = turned(boxes, self._lens, turn)
        return [
            TrackedObject(x.number, self._names[x.kind], box, x.score, scores.get(x.number, 0.0))
            for x, box in zip(tracks, boxes, strict=True)
            if np.isfinite(box).all()
        ]

    def _shown(self) -> list[Track]:
        return [track for tracker in self._trackers for track in tracker.shown]

    def _objects_among(self, tracks: list[Track]) -> list[Track]:
        return [track for track in tracks if self._roles[track.kind] == "object"]
