"""The object side of a frame: find, track, and announce."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints, Size
from hereabouts.models.backends import open_backend
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, ObjectsEvent, SeenObject
from hereabouts.models.motion import MotionMeter
from hereabouts.models.names import name_key
from hereabouts.models.network import Network
from hereabouts.models.objects.announcer import Announcer
from hereabouts.models.objects.boxes import Detections, to_corner, turned
from hereabouts.models.objects.detector import PERSON, Detector, DetectorSpec
from hereabouts.models.objects.head import STRIDE_PX, ObjectHead
from hereabouts.models.objects.predictor import Predictor
from hereabouts.models.objects.searcher import Searched, Searcher
from hereabouts.models.objects.tracker import MIN_SCORE, Tracker, boxes_of
from hereabouts.models.places.features import DEEP, FINE, MIDDLE

# The parts of a bundle: a head or else a detector, and a predictor.
HEAD = "objects.npz"
DETECTOR_SPEC = "detector.json"
DETECTOR_MODEL = "detector.model"
PREDICTOR = "predictor.npz"


@dataclass(frozen=True)
class Sighting:
    """A tracked object, for drawing."""

    number: int
    name: str
    box: Floats
    score: float  # the detector's
    next_score: float  # the predictor's


def head_maps(network: Network, maps: Mapping[str, Ints]) -> list[Floats]:
    """Return the maps that the head reads, from the network's encoded outputs."""
    return [network.decode(name, maps[name]) for name in (FINE, MIDDLE, DEEP)]


@contextmanager
def _using(part: str) -> Iterator[None]:
    """Name the part in any failure: it has passed its checksum, but can hold anything."""
    try:
        yield
    except Exception as error:
        raise HereaboutsError(f"The bundle's {part} is damaged. Export it again.") from error


def open_detector(bundle: Bundle, threads: int = 1) -> Detector:
    """Load a bundle's general detector and try it, so that one that cannot work fails here."""
    with _using(DETECTOR_SPEC):
        spec = msgspec.json.decode(bundle.part(DETECTOR_SPEC), type=DetectorSpec)
    detector = Detector(spec, open_backend(spec.runtime, bundle.part(DETECTOR_MODEL), threads))
    with _using(DETECTOR_SPEC):
        if spec.names != bundle.manifest.objects:
            raise ValueError("its classes are not the manifest's objects")
        detector.detect(np.zeros((*spec.input_size[::-1], 3), np.uint8), spec.min_score)
    return detector


class Watcher:
    """Boxes are in the pixels of the frames given to `see`."""

    def __init__(self, bundle: Bundle, threads: int = 1, live: bool = False) -> None:
        self._names, self._lens = bundle.manifest.objects, bundle.manifest.lens
        self._people = {n for n, name in enumerate(self._names) if name_key(name) == PERSON}
        self._meter = MotionMeter(self._lens)
        with _using(PREDICTOR):
            self._predictor = Predictor.from_bytes(bundle.part(PREDICTOR))
        self._searcher: Searcher | None = None
        if DETECTOR_SPEC in bundle.parts:
            detector = open_detector(bundle, threads)
            self._searcher, self._min_score = Searcher(detector, live), detector.spec.min_score
        else:
            with _using(HEAD):
                self._head = ObjectHead.from_bytes(bundle.part(HEAD), len(self._names))
            self._min_score = MIN_SCORE
        self.forget()

    @property
    def searched(self) -> Searched | None:
        """A general detector's search, if one ended at the last frame."""
        return self._searcher.ended if self._searcher else None

    def forget(self) -> None:
        """Drop all that has been seen."""
        self._tracker = Tracker(self._lens, self._min_score)
        self._announcer = Announcer(
            self._lens, self._names, self._predictor, self._tracker.sure_score
        )
        # The last changed frame, small and grey, and what the head found in it.
        self._sketch = np.zeros(self._meter.size[::-1], np.uint8)
        self._found: Detections | None = None
        if self._searcher:
            self._searcher.forget()

    def see(self, t: float, image: Image, maps: list[Floats] | None) -> list[Event]:
        """Take a frame, and the network's maps of it unless the view has not changed."""
        size: Size = image.shape[1], image.shape[0]
        if size != self._lens.image_size:
            self._lens = self._lens.resized(size)
            self.forget()
        # The head's turn is measured only while there is something to carry.
        carrying = bool(maps and (self._searcher or self._tracker.shown))
        turn = None
        if carrying:
            before, self._sketch = self._sketch, self._sketched(image)
            turn = self._turn(before, self._sketch)
        self._tracker.advance(t, turn)
        self._announcer.turn(turn if maps else np.eye(3))

        if (found := self._find(t, image, maps, turn)) is not None:
            self._tracker.update(found, lost_bearings=carrying and turn is None)
        shown = self._tracker.shown
        if shown and maps and not carrying:
            self._sketch = self._sketched(image)

        events: list[Event] = []
        if maps or self.searched:
            seen = [
                SeenObject(self._names[x.kind], round(x.score, 3), to_corner(x.box, size))
                for x in shown
            ]
            events.append(ObjectsEvent(round(t, 3), seen))
        things = [track for track in shown if track.kind not in self._people]
        return [*events, *self._announcer.review(t, things, self._sketch)]

    def sightings(self, image: Image) -> list[Sighting]:
        """Return the tracked objects as they lie in this frame, which may be a later one."""
        tracks, scores = self._tracker.shown, self._announcer.scores()
        if not tracks:
            return []
        boxes = boxes_of(tracks)
        if (turn := self._turn(self._sketch, self._sketched(image))) is not None:
            boxes = turned(boxes, self._lens, turn)
        return [
            Sighting(x.number, self._names[x.kind], box, x.score, scores.get(x.number, 0.0))
            for x, box in zip(tracks, boxes, strict=True)
            if np.isfinite(box).all()
        ]

    def _find(
        self, t: float, image: Image, maps: list[Floats] | None, turn: Floats | None
    ) -> Detections | None:
        if self._searcher:
            return self._searcher.offer(t, image, turn, self._lens)
        if maps:
            found, grid = self._head.find(maps), maps[0].shape[1::-1]
            scale = np.divide(self._lens.image_size * 2, grid * 2) / STRIDE_PX
            self._found = Detections(found.boxes * scale, found.scores, found.kinds)
        return self._found

    def _sketched(self, image: Image) -> Image:
        width, height = self._meter.size
        return cv2.cvtColor(cv2.resize(image, (2 * width, 2 * height)), cv2.COLOR_BGR2GRAY)

    def _turn(self, before: Image, after: Image) -> Floats | None:
        turn = self._meter.turn(self._meter.glimpse(before), self._meter.glimpse(after))
        return turn.after_from_before if turn else None
