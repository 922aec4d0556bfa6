"""Frame in, events out: the one path that every frame takes."""

import math

import numpy as np

from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle, loading
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, PlaceEvent
from hereabouts.models.landmarks.tie_breaker import TieBreaker
from hereabouts.models.objects.watcher import Watcher, head_maps
from hereabouts.models.people import PeopleCounter, persons
from hereabouts.models.places.hmm import FORGET_AFTER_S, Filter
from hereabouts.models.places.reader import LOOK_EVERY_S, Reader
from hereabouts.models.threads import one_blas_thread

_UNSETTLED_LOOK_EVERY_S = 0.19  # so that a change is announced as soon as it is no glance


class Recogniser:
    """Times are seconds on any clock that only goes forward.

    In `private_places` nothing but the place is computed. `live` says that frames come from a
    camera, which slow work must not hold up.
    """

    @loading()
    def __init__(
        self,
        bundle: Bundle,
        threads: int = 1,
        private_places: frozenset[str] = frozenset(),
        live: bool = False,
    ) -> None:
        self.manifest = bundle.manifest
        self.reader = Reader(bundle, threads)
        self.backend_name = self.reader.extractor.network.backend.name
        self.place: str | None = None
        self.blind_reason: str | None = None
        self._private_places = private_places
        self._filter = Filter(len(self.reader.states))
        self._looked_s = -math.inf
        self._saw_s: float | None = None  # the last evidence, or else the start
        self._spoken = False
        self.watcher = Watcher(bundle, threads, live) if self.manifest.objects else None
        self._people = PeopleCounter.from_bundle(bundle) if self.manifest.counts_people else None

    @property
    def analysed(self) -> int:
        """How many frames have gone through the network."""
        return self.reader.analysed

    def see(self, t: float, image: Image) -> list[Event]:
        """Take an upright B, G, R frame, of any size that fits the bundle's lens."""
        self._check(t, image)
        every_s = _UNSETTLED_LOOK_EVERY_S if self._filter.unsettled else LOOK_EVERY_S
        if t - self._looked_s < every_s:
            return []
        self._looked_s = t
        with one_blas_thread():
            return self._look(t, image)

    def wait(self, t: float) -> list[Event]:
        """No frame has come: hold the answer briefly, then give none."""
        self.blind_reason = "the camera gives no frames"
        return self._hold(t)

    def forget(self, t: float) -> list[Event]:
        """Give no answer from now until the next frames."""
        self._filter.reset()
        self._forget(self.watcher, self._people, self.reader.tie_breaker)
        self._saw_s = t
        return self._say(t, None, 0.0)

    def _check(self, t: float, image: Image) -> None:
        if not (isinstance(image, np.ndarray) and image.dtype == "u1" and image.shape[2:] == (3,)):
            raise HereaboutsError(
                "A frame must be a uint8 array of shape (height, width, 3), in B, G, R order."
            )
        self.manifest.lens.check_fits((image.shape[1], image.shape[0]), "The source")
        if not (math.isfinite(t) and t >= self._looked_s):
            raise HereaboutsError(
                f"A frame at {t} s follows one at {self._looked_s} s. Give times that only go "
                "forward, and make a new Recogniser for each recording."
            )

    def _look(self, t: float, image: Image) -> list[Event]:
        evidence = self.reader.read(t, image)
        self.blind_reason = self.reader.blind_reason
        if evidence is None:
            return self._hold(t)
        self._saw_s = t
        self._filter.update(t, evidence)
        answer, events = self._filter.answer, []
        if answer is not None:
            events = self._say(t, self.reader.states[answer], float(self._filter.belief[answer]))
        return events + self._watch(t, image)

    def _watch(self, t: float, image: Image) -> list[Event]:
        if self.watcher is None:
            return []
        # A place counts as private from when it is the likeliest, before it is announced.
        likeliest = self.reader.states[int(self._filter.belief.argmax())]
        if self._private_places and {self.place, likeliest} & {None, *self._private_places}:
            self._forget(self.watcher, self._people)
            return []
        maps, network = self.reader.maps, self.reader.extractor.network
        events = self.watcher.see(t, image, head_maps(network, maps) if maps else None)
        if self._people and self.watcher.searched:
            captured_s, frame, found = self.watcher.searched
            people = persons(found, self.manifest.objects)
            events += self._people.see(captured_s, self._people.count(frame, *people))
        return events

    @staticmethod
    def _forget(*stages: Watcher | PeopleCounter | TieBreaker | None) -> None:
        for stage in filter(None, stages):
            stage.forget()

    def _hold(self, t: float) -> list[Event]:
        if self._saw_s is None:
            self._saw_s = t
        return self.forget(t) if t - self._saw_s > FORGET_AFTER_S else []

    def _say(self, t: float, place: str | None, confidence: float) -> list[Event]:
        if self._spoken and place == self.place:
            return []
        self.place, self._spoken = place, True
        return [PlaceEvent(round(t, 3), place, round(confidence, 3))]
