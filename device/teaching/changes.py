"""Teach, forget, rename and undo. Each is on the card before it takes effect, or changes nothing.

They are slow, and return a value, so that a thread beside the loop's can do them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, count

from msgspec.structs import replace

from hereabouts.device.teaching import sentences
from hereabouts.device.teaching.home import TaughtHome, id_named, taught_home
from hereabouts.device.teaching.lessons import Basis, Lessons, Taught
from hereabouts.device.teaching.store import Store, digest_of
from hereabouts.models.bundle import MAX_PLACES, Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import folded, spelled_as
from hereabouts.models.places.home import with_places
from hereabouts.models.places.memory import Memory
from hereabouts.models.places.tutor import Sifted, Tutor

MOST_LESSONS_IN_ALL = 200  # which take 10 MB on the card, and a few times that in memory
_MOST_FORGOTTEN = 4 * MAX_PLACES


@dataclass(frozen=True)
class Changed:
    bundle: Bundle  # with all the lessons in it
    sentence: str
    here: str | None = None  # the place that was taught


class Changes:
    """A refusal is a HereaboutsError."""

    def __init__(self, store: Store, tutor: Tutor, private_places: Sequence[str] = ()) -> None:
        self._store, self._tutor, self._private = store, tutor, private_places

    def resume(self) -> tuple[Bundle | None, str | None]:
        """Return the bundle with the stored lessons, if there are any, and what is amiss."""
        try:
            lessons = self._store.history()[-1]
        except HereaboutsError as error:
            return None, f"No lessons are used. {error}"
        home = self._home(lessons)
        return self._bundle(home), sentences.unused(_awaited(lessons, home))

    def teach(self, name: str, seen: Sifted) -> Changed:
        lesson, features = self._tutor.learn(seen.frames)
        history = self._store.history_to_change()
        after, name, memory = self._with_lesson(history[-1], name, lesson)
        home = self._home(after, memory)
        memories = {place.name: place.memory for place in home.places}
        alike = self._tutor.most_alike(features, name, memories)
        sentence = sentences.learned(name, len(memories[name]), seen, alike)
        bundle = self._bundle(home)
        self._store.save(history, [*history, after], [memory])
        return Changed(bundle, _and_unused(sentence, after, home), name)

    def forget(self, name: str) -> Changed:
        history = self._store.history_to_change()
        lessons = history[-1]
        home = self._home(lessons)
        place_id, name = _find(name, lessons.names | home.names)
        after = Lessons(
            f"forgetting {name}",
            tuple(each for each in lessons.taught if each.place_id != place_id),
            {key: each for key, each in lessons.names.items() if key != place_id},
            (*lessons.forgotten, *home.enrolled.get(place_id, ()))[-_MOST_FORGOTTEN:],
        )
        return self._enter(history, [*history, after], sentences.forgot(name))

    def rename(self, name: str, new_name: str) -> Changed:
        history = self._store.history_to_change()
        lessons = history[-1]
        known, _ = self._known(lessons)
        place_id, name = _find(name, known)
        if ELSEWHERE in (name, new_name):
            raise HereaboutsError(f"`{ELSEWHERE}` is no place, and keeps its name.")
        if new_name == name or id_named(new_name, known) not in (None, place_id):
            raise HereaboutsError(f"There is a place named {new_name} already.")
        if spelled_as(name, self._private) and not spelled_as(new_name, self._private):
            raise HereaboutsError(
                f"{name} is private by its name. First put the new one in `private_places`."
            )
        names = lessons.names | {place_id: new_name}
        after = replace(lessons, change=f"renaming {name} to {new_name}", names=names)
        return self._enter(history, [*history, after], f"Renamed {name} to {new_name}.")

    def undo(self) -> Changed:
        history = self._store.history_to_change()
        if len(history) < 2:
            raise HereaboutsError("There is nothing to undo.")
        return self._enter(history, history[:-1], f"Undid {history[-1].change}.")

    def _with_lesson(
        self, lessons: Lessons, name: str, lesson: Memory
    ) -> tuple[Lessons, str, Memory]:
        """Also return the place's name as it is spelled, and all that it has been taught."""
        known, unused = self._known(lessons)
        place_id = id_named(name, known) or _new_id(name, known)
        name = known.get(place_id, name)
        own = [each for each in lessons.taught if each.place_id == place_id and each not in unused]
        earlier = filter(None, (self._store.memory(each.memory) for each in own))
        memory = Memory.joined(self._tutor.prior, [*earlier, lesson])
        new = Taught(place_id, digest_of(memory), len(memory), Basis.of(self._tutor))
        taught = _bounded([*(each for each in lessons.taught if each not in own), new], unused)
        names = lessons.names | {place_id: name}
        return Lessons(f"the lesson of {name}", taught, names, lessons.forgotten), name, memory

    def _bundle(self, home: TaughtHome) -> Bundle:
        return with_places(self._tutor.bundle, home.places)

    def _enter(self, before: list[Lessons], after: list[Lessons], sentence: str) -> Changed:
        home = self._home(after[-1])
        bundle = self._bundle(home)
        self._store.save(before, after)
        return Changed(bundle, _and_unused(sentence, after[-1], home))

    def _known(self, lessons: Lessons) -> tuple[dict[str, str], list[Taught]]:
        """Return the names of all places by id, even those whose lessons are unused, and those."""
        home = self._home(lessons)
        return lessons.names | home.names, home.unused

    def _home(self, lessons: Lessons, *unsaved: Memory) -> TaughtHome:
        held = {digest_of(memory): memory for memory in unsaved}
        return taught_home(
            self._tutor, lessons, lambda digest: held.get(digest) or self._store.memory(digest)
        )


def _find(name: str, known: dict[str, str]) -> tuple[str, str]:
    if (place_id := id_named(name, known)) is None:
        raise HereaboutsError(f"There is no place named {name}.")
    return place_id, known[place_id]


def _new_id(name: str, taken: Collection[str]) -> str:
    """A place that was renamed still has its first name as its id."""
    ids = chain([folded(name)], (f"{folded(name)} #{number}" for number in count(2)))
    return next(each for each in ids if not spelled_as(each, [*taken]))


def _bounded(taught: list[Taught], unused: Sequence[Taught]) -> tuple[Taught, ...]:
    """Only unused lessons make way, the oldest first."""
    spare = iter(unused)
    while sum(each.lessons for each in taught) > MOST_LESSONS_IN_ALL:
        if (oldest := next(spare, None)) is None:
            raise HereaboutsError(
                f"The device holds {MOST_LESSONS_IN_ALL} lessons, its limit. Forget a place first."
            )
        taught.remove(oldest)
    return tuple(taught)


def _awaited(lessons: Lessons, home: TaughtHome) -> list[str]:
    """Name the places with unused lessons that have not been taught again."""
    again = {each.place_id for each in lessons.taught if each not in home.unused}
    return [*{lessons.names[e.place_id]: 0 for e in home.unused if e.place_id not in again}]


def _and_unused(sentence: str, lessons: Lessons, home: TaughtHome) -> str:
    awaited = _awaited(lessons, home)
    return f"{sentence} Still to teach again: {sentences.listed(awaited)}." if awaited else sentence
