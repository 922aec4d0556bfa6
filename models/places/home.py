"""Read and replace the places of a bundle, by name."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from hereabouts.models.bundle import Bundle, pack_arrays, unpack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, arrays_of
from hereabouts.models.names import folded
from hereabouts.models.places.memory import MEMORIES, Memory, pack_memories, unpack_memories


class Place(NamedTuple):
    name: str
    id: str
    memory: Memory
    enrolled_as: str | None = None  # the bundle's place whose landmarks it has


def memories_of(bundle: Bundle) -> dict[str, Memory]:
    """Return each place's memory, and last that of `elsewhere` if it was taught."""
    if not (bundle.manifest.places or MEMORIES in bundle.parts):
        return {}
    names = (*bundle.manifest.places, ELSEWHERE)
    memories = unpack_memories(bundle.part(MEMORIES))
    return dict(zip(names[: max(len(memories), len(names) - 1)], memories, strict=True))


def with_places(bundle: Bundle, places: Sequence[Place]) -> Bundle:
    """Return a bundle with just these places, of which one may be `elsewhere`."""
    places = sorted(places, key=lambda place: place.name == ELSEWHERE)
    named = [place for place in places if place.name != ELSEWHERE]
    parts = {name: part for name, part in bundle.parts.items() if name != MEMORIES}
    if places:
        parts[MEMORIES] = pack_memories([place.memory for place in places])
    if LANDMARKS in parts:
        before = unpack_arrays(parts[LANDMARKS])
        after = {key: array for key, array in before.items() if not key[0].isdigit()}
        for index, place in enumerate(named):
            if place.enrolled_as:
                own = arrays_of(bundle.manifest.places.index(place.enrolled_as), before)
                after |= {f"{index}.{key}": array for key, array in own.items()}
        parts[LANDMARKS] = pack_arrays(after)
    names = tuple(place.name for place in named)
    ids = {place.name: place.id for place in named if place.id != folded(place.name)}
    return Bundle(structs.replace(bundle.manifest, places=names, ids=ids), parts)
