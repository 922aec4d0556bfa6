"""One bundle at work: the path that every frame takes, from a file or from a camera."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hereabouts.device.head import Head
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.status import Status, Step
from hereabouts.models.arrays import Size
from hereabouts.models.bundle import Bundle
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE, Event, PeopleEvent, PlaceEvent
from hereabouts.models.names import name_key
from hereabouts.models.recogniser import Recogniser

# Takes what `Recogniser` does: a bundle, threads, the private places, and whether frames are live.
MakeRecogniser = Callable[[Bundle, int, frozenset[str], bool], Recogniser]


@dataclass(frozen=True)
class SourceView:
    """What must match between a source and a bundle."""

    name: str
    size: Size
    note: CameraNote | None


class Observer:
    """Each turn of the loop calls one of `see`, `wait` and `rest`."""

    def __init__(
        self,
        path: Path,
        bundle: Bundle,
        settings: Settings,
        live: bool,
        make_recogniser: MakeRecogniser = Recogniser,
    ) -> None:
        self.path, self.manifest = path, bundle.manifest
        self._private = self._find_places(settings.private_places)
        try:
            self.recogniser = make_recogniser(bundle, settings.threads, self._private, live)
        except HereaboutsError as error:
            raise HereaboutsError(f"{path}: {error}") from error
        self.head = Head(self.manifest.lens, settings.unworn_after_s)
        self._place: str | None = None
        self._people: int | None = None

    def check(self, view: SourceView) -> None:
        self.manifest.check_view(view.size, view.note, view.name, self.path)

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
        """Events tell of changes only, so fold them into the whole state."""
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
        """Return the bundle's own spellings of these places."""
        places = (*self.manifest.places, ELSEWHERE)
        for name in names:
            if name_key(name) not in map(
                name_key, places
            ):  # a misspelling would leave the place exposed
                raise HereaboutsError(
                    f"{self.path}: has no place {name!r}, which `private_places` lists. Enrol it, "
                    f"or list only these: {', '.join(places)}."
                )
        return frozenset(place for place in places if name_key(place) in map(name_key, names))
