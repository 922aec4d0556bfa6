"""One bundle at work: the path that every frame takes, from a file or from a camera."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hereabouts.device.head import Head
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.status import Status
from hereabouts.models.arrays import Size
from hereabouts.models.bundle import Bundle
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE, Event, PeopleEvent, PlaceEvent
from hereabouts.models.names import name_key
from hereabouts.models.recogniser import Recogniser

# From a bundle and the private places in it.
MakeRecogniser = Callable[[Bundle, frozenset[str]], Recogniser]


@dataclass(frozen=True)
class View:
    """What must match between a source and a bundle."""

    source: str
    size: Size
    note: CameraNote | None


@dataclass(frozen=True)
class Step:
    """One turn of the loop."""

    status: Status
    events: list[Event] = field(default_factory=list)
    frame: Frame | None = None
    recogniser: Recogniser | None = None


class Observer:
    def __init__(
        self, path: Path, bundle: Bundle, settings: Settings, make_recogniser: MakeRecogniser
    ) -> None:
        self.path, self.manifest = path, bundle.manifest
        self._private = self._find_places(settings.private_places)
        try:
            self.recogniser = make_recogniser(bundle, self._private)
        except HereaboutsError as error:
            raise HereaboutsError(f"{path}: {error}") from error
        self.head = Head(self.manifest.lens, settings.unworn_after_s)
        self._place: str | None = None
        self._people: int | None = None

    def check(self, view: View) -> None:
        self.manifest.check_view(view.size, view.note, view.source, self.path)

    def see(self, frame: Frame) -> Step:
        self.head.see(frame)
        if not self.head.worn:
            return self._step(self.recogniser.forget(frame.t), frame, worn=False)
        return self._step(self.recogniser.see(frame.t, frame.image), frame, worn=True)

    def wait(self, t: float, online: bool) -> Step:
        """A frame is overdue."""
        return self._step(self.recogniser.wait(t), online=online, worn=self.head.worn)

    def rest(self, t: float, paused: bool = False) -> Step:
        """The camera is closed."""
        return self._step(self.recogniser.forget(t), paused=paused)

    def _step(
        self,
        events: list[Event],
        frame: Frame | None = None,
        online: bool = True,
        paused: bool = False,
        worn: bool | None = None,
    ) -> Step:
        for event in events:
            if isinstance(event, PlaceEvent):
                self._place = event.place
            elif isinstance(event, PeopleEvent):
                self._people = event.count
        private = self._place in self._private
        if private or self._place is None:
            self._people = None
        status = Status(self.manifest, online, paused, self._place, private, worn, self._people)
        return Step(status, events, frame, self.recogniser)

    def _find_places(self, names: tuple[str, ...]) -> frozenset[str]:
        places = {name_key(place): place for place in (*self.manifest.places, ELSEWHERE)}
        for name in names:
            if name_key(name) not in places:  # a misspelling would leave the place exposed
                raise HereaboutsError(
                    f"{self.path}: has no place {name!r}, which `private_places` lists. Enrol it, "
                    f"or list only these: {', '.join(places.values())}."
                )
        return frozenset(places[name_key(name)] for name in names)
