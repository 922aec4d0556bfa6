"""Lay the wearer's lessons over a bundle."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hereabouts.device.teaching.lessons import Basis, Lessons, Taught
from hereabouts.device.teaching.store import digest_of
from hereabouts.models.bundle import MAX_PLACES, Manifest
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import spelled_as
from hereabouts.models.places.home import Place, memories_of
from hereabouts.models.places.memory import Memory
from hereabouts.models.places.tutor import Tutor


@dataclass(frozen=True)
class TaughtHome:
    places: list[Place]  # and `elsewhere`, if that has a memory
    enrolled: dict[str, list[str]]  # digests of what the bundle itself knew, by id
    unused: list[Taught]  # made with another basis, or damaged

    @property
    def names(self) -> dict[str, str]:
        return {place.id: place.name for place in self.places}


def taught_home(tutor: Tutor, lessons: Lessons, read: Callable[[str], Memory | None]) -> TaughtHome:
    """`read` gives the memory that has a digest."""
    manifest, basis = tutor.bundle.manifest, Basis.of(tutor)
    memories: dict[str, list[Memory]] = defaultdict(list)
    enrolled: dict[str, list[str]] = defaultdict(list)
    enrolled_as: dict[str, str] = {}
    for name, memory in memories_of(tutor.bundle).items():
        if (digest := digest_of(memory)) not in lessons.forgotten:
            place_id = _id_among(lessons.names, manifest, name)
            memories[place_id].append(memory)
            enrolled[place_id].append(digest)
            enrolled_as.setdefault(place_id, name)

    unused = []
    for each in lessons.taught:
        room = len({*memories, each.place_id} - {ELSEWHERE}) <= MAX_PLACES
        if room and each.basis.fits(basis) and (own := read(each.memory)):
            memories[each.place_id].append(own)
        else:
            unused.append(each)

    names = {key: lessons.names.get(key) or enrolled_as[key] for key in memories}
    places = [
        Place(names[key], key, _joined(tutor, own), enrolled_as.get(key))
        for key, own in memories.items()
    ]
    # In an order that a further lesson leaves as it is.
    order = {key: index for index, key in enumerate(dict.fromkeys([*enrolled, *lessons.names]))}
    places.sort(key=lambda place: order[place.id])
    return TaughtHome(places, dict(enrolled), unused)


def id_named(name: str, names: Mapping[str, str]) -> str | None:
    """Return the id of the place that this name stands for, however it is spelled."""
    spelling = spelled_as(name, [*names.values()])
    return next((key for key, each in names.items() if each == spelling), None)


def _id_among(names: Mapping[str, str], manifest: Manifest, place: str) -> str:
    """A bundle's place is the taught one with its id, or else with its name."""
    if (own := manifest.id_of(place)) in names:
        return own
    # An older bundle may hold two spellings as two places.
    others = set(manifest.places) - {place}
    free = {key: name for key, name in names.items() if name not in others}
    return spelled_as(own, [*free]) or id_named(place, free) or own


def _joined(tutor: Tutor, memories: Sequence[Memory]) -> Memory:
    """A bundle that was saved from this device already holds its lessons, which count once."""
    if len(memories) == 1:
        return memories[0]
    lessons = (memory[at : at + 1] for memory in memories for at in range(len(memory)))
    return Memory.joined(tutor.prior, [*{digest_of(each): each for each in lessons}.values()])
