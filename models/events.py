"""What the device reports. `t` is the capture time, in seconds, of the deciding frame."""

from msgspec import Struct

ELSEWHERE = "elsewhere"

Box = tuple[float, float, float, float]  # x, y, width, height in pixels of the upright frame


class PlaceEvent(Struct, frozen=True, tag="place"):
    """The answer changed: an enrolled name, `ELSEWHERE`, or None when there is no telling."""

    t: float
    place: str | None
    confidence: float


class NextObjectEvent(Struct, frozen=True, tag="next_object"):
    t: float
    object: str
    confidence: float
    box: Box


class SeenObject(Struct, frozen=True):
    name: str
    score: float
    box: Box


class ObjectsEvent(Struct, frozen=True, tag="objects"):
    """Everything in view in one analysed frame."""

    t: float
    objects: list[SeenObject]


class PeopleEvent(Struct, frozen=True, tag="people"):
    t: float
    count: int


Event = PlaceEvent | NextObjectEvent | ObjectsEvent | PeopleEvent
