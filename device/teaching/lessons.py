"""What the wearer has changed, kept apart from the bundle so that it outlasts that."""

import math

import numpy as np
from msgspec import Struct

from hereabouts.models.arrays import Size
from hereabouts.models.names import name_fault
from hereabouts.models.places.embedding import to_bytes
from hereabouts.models.places.tutor import Tutor
from hereabouts.models.vision.view import working_size

_AGREE_ABOVE = 0.9


class Basis(Struct, frozen=True):
    """What a lesson was made with. Under another camera, network or prior it means nothing."""

    camera: str | None
    size: Size
    test_card: bytes

    @classmethod
    def of(cls, tutor: Tutor) -> "Basis":
        manifest = tutor.bundle.manifest
        camera = str(manifest.camera) if manifest.camera else None
        size = working_size(manifest.lens.image_size)
        return cls(camera, size, to_bytes(tutor.test_card).tobytes())

    def fits(self, other: "Basis") -> bool:
        mine, theirs = (np.frombuffer(each.test_card, np.int8) / 1 for each in (self, other))
        return (
            (None in (self.camera, other.camera) or self.camera == other.camera)
            and (self.size, len(mine)) == (other.size, len(theirs))
            and float(mine @ theirs) > _AGREE_ABOVE * math.sqrt((mine @ mine) * (theirs @ theirs))
        )


class Taught(Struct, frozen=True):
    """The lessons of one place that have one basis."""

    place_id: str
    memory: str  # the digest by which the store holds it
    lessons: int
    basis: Basis


class Lessons(Struct, frozen=True):
    change: str = ""  # the last one, in words that can follow "Undid"
    taught: tuple[Taught, ...] = ()  # the oldest first
    names: dict[str, str] = {}  # of each place that was taught or renamed, by its id
    # Digests of the memories of bundles' places. One that is enrolled anew comes back.
    forgotten: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = self.names.values()
        if len(set(names)) < len(names) or any(map(name_fault, names)):
            raise ValueError("it has a name twice, or one that cannot be published")
        if any(each.place_id not in self.names for each in self.taught):
            raise ValueError("a place has no name")
