"""Read and replace the places of a bundle, by name."""

from collections.abc import Collection, Mapping

from msgspec import structs

from hereabouts.models.bundle import Bundle, pack_arrays, unpack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.landmarks.tie_breaker import LANDMARKS, arrays_of
from hereabouts.models.places.memory import MEMORIES, Memory, pack_memories, unpack_memories


def memories_of(bundle: Bundle) -> dict[str, Memory]:
    """Return each place's memory, and last that of `elsewhere` if it was taught."""
    if not (bundle.manifest.places or MEMORIES in bundle.parts):
        return {}
    names = (*bundle.manifest.places, ELSEWHERE)
    memories = unpack_memories(bundle.part(MEMORIES))
    return dict(zip(names[: max(len(memories), len(names) - 1)], memories, strict=True))


def with_memories(
    bundle: Bundle, memories: Mapping[str, Memory], forgotten: Collection[str] = ()
) -> Bundle:
    """Return a bundle with just these places. Each keeps its landmarks, unless `forgotten`."""
    names = sorted(memories, key=ELSEWHERE.__eq__)
    places = tuple(name for name in names if name != ELSEWHERE)
    parts = {name: part for name, part in bundle.parts.items() if name != MEMORIES}
    if memories:
        parts[MEMORIES] = pack_memories([memories[name] for name in names])
    if LANDMARKS in parts:
        before = unpack_arrays(parts[LANDMARKS])
        after = {key: array for key, array in before.items() if not key[0].isdigit()}
        for index, name in enumerate(bundle.manifest.places):
            if name in places and name not in forgotten:
                own = arrays_of(index, before).items()
                after |= {f"{places.index(name)}.{key}": array for key, array in own}
        parts[LANDMARKS] = pack_arrays(after)
    return Bundle(structs.replace(bundle.manifest, places=places), parts)
