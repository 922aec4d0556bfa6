"""What `lesson` tells the wearer. Home Assistant shows 255 characters, so the gist comes first."""

from collections.abc import Sequence

from hereabouts.models.events import ELSEWHERE
from hereabouts.models.places.tutor import Sifted
from hereabouts.models.vision.quality import COVERED, DARK

GETTING_READY = "Getting ready. The first start can take a few minutes."
FIRST_PLACE = "No places yet. Stand in a room, give its name, and look around for ten seconds."
READY = "Ready. Name a new place to add it, or say where you are when the answer is wrong."
PAUSED = "The camera is paused. Resume it, and try again."
NO_CAMERA = "The camera gives no picture. Check it, and try again."
UNWORN = "The camera is not being worn. Put it on, look around, and try again."

_BLIND = {
    DARK: "It is too dark. Switch a light on, and try again.",
    COVERED: "The lens is covered, or faces a bare wall. Look at the room, and try again.",
}
_FAULTS = {  # by the first words of what `enroll` says
    "is dark": "It was rather dark, so teach it again with the lights on.",
    "is often blank": "The picture was often blank, so teach it again, facing things.",
    "is blurred": "The picture was blurred: undo, wipe the lens, and turn more slowly.",
}
_FEWEST_VIEWS = 3
_MOST_LISTED = 4


def refused(why: str) -> str:
    return why if why.startswith("Nothing changed") else f"Nothing changed. {why}"


def blind(reason: str) -> str:
    return _BLIND.get(reason, NO_CAMERA)


def look_around(name: str) -> str:
    return f"Look slowly all around {name} for ten seconds."


def learning(name: str) -> str:
    return f"Learning {_spoken(name)}."


def learned(name: str, lessons: int, seen: Sifted, alike: str | None) -> str:
    parts = [f"Learned {_spoken(name)} ({lessons} lesson{'s' * (lessons > 1)})."]
    if seen.fault:
        parts.append(_FAULTS.get(seen.fault.partition(".")[0], f"The footage {seen.fault}."))
    elif lessons == 1 and name != ELSEWHERE and seen.views < _FEWEST_VIEWS:
        parts.append("It saw only one view, so face other ways and say again where you are.")
    if alike:
        parts.append(
            f"It looks very like {alike}. If that was a slip, undo; if not, teach what differs."
        )
    return " ".join(parts)


def forgot(name: str) -> str:
    return f"Forgot {name}. Undo brings it back."


def unused(names: Sequence[str]) -> str | None:
    if not names:
        return None
    return (
        f"The lessons of {listed(names)} do not fit this bundle or camera, or are damaged. "
        "They are kept but not used. Teach those places again."
    )


def all_private(unknown: Sequence[str]) -> str:
    return f"Everywhere counts as private until you teach {listed(unknown)}."


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _spoken(name: str) -> str:
    return "that this is none of your places" if name == ELSEWHERE else name
