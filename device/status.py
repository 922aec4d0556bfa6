"""What each turn of the loop yields."""

from dataclasses import dataclass, field

from hereabouts.device.sources.frame import Frame
from hereabouts.models.bundle import Manifest
from hereabouts.models.events import Event
from hereabouts.models.recogniser import Recogniser


@dataclass(frozen=True)
class Status:
    """The present state, which MQTT mirrors."""

    manifest: Manifest | None = None  # None until the first bundle
    online: bool = False  # false while there is no bundle, or the camera has failed
    paused: bool = False
    place: str | None = None
    private: bool = False  # the wearer may be in one of the settings' private places
    worn: bool | None = None  # None while the camera is closed
    people: int | None = None


@dataclass(frozen=True)
class Step:
    status: Status
    events: list[Event] = field(default_factory=list)  # what changed on this turn
    frame: Frame | None = None  # None when the loop turned without one
    recogniser: Recogniser | None = None

    @classmethod
    def of(
        cls,
        recogniser: Recogniser,
        events: list[Event],
        frame: Frame | None = None,
        *,
        online: bool = True,
        paused: bool = False,
        camera_open: bool = True,
    ) -> "Step":
        """Return the turn on which the recogniser has just given these events."""
        state, manifest = recogniser.state, recogniser.manifest
        place, worn = state.estimate.place, state.worn if camera_open else None
        people = state.people if place else None
        status = Status(manifest, online, paused, place, state.privacy.private, worn, people)
        return cls(status, events, frame, recogniser)
