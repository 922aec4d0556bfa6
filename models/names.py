"""The rules for the names that users give to places and objects."""

import re
import unicodedata
from collections.abc import Sequence

from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE

MAX_LENGTH = 100
# Home Assistant reads these as its own states.
_RESERVED = ("none", "unknown", "unavailable")
_TYPED = str.maketrans("_\N{EN DASH}\N{HYPHEN}\N{RIGHT SINGLE QUOTATION MARK}", " --'")
_JOINT = re.compile(r"(?<=\S)-|-(?!\d)")  # a hyphen that is no minus sign, as it is in `floor -1`
_GAP = re.compile(r"(?<!\d) | (?!\d)")  # one between digits counts: `room 1 11` is not `room 11 1`


def folded(text: str) -> str:
    """Return text in lower case, with single spaces and composed accents.

    Home Assistant's ids are made of this, so it must never change. Compare names by `name_key`.
    """
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def name_key(name: str) -> str:
    """Return what all spellings of one name have in common, which is not fit to show.

    `Dining room`, `dining_room`, `dining-room` and `DiningRoom` are one name.
    """
    words = folded(_JOINT.sub(" ", name.translate(_TYPED)))
    return _GAP.sub("", words) or folded(name)


def spelled_as(name: str, known: Sequence[str]) -> str | None:
    """Return the known name that this one stands for, if any.

    An older bundle may hold two spellings as two places, so the nearer is preferred.
    """
    same = (each for form in (folded, name_key) for each in known if form(each) == form(name))
    return next(same, None)


def is_plain_text(text: str) -> bool:
    """Tell whether text is free of control characters and of bytes that could not be decoded."""
    return not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text)


def name_fault(name: str) -> str | None:
    """Return why a name cannot be published, if so."""
    if folded(name) in _RESERVED:
        return "is reserved by Home Assistant"
    if not 0 < len(name) <= MAX_LENGTH:
        return f"must have 1 to {MAX_LENGTH} characters"
    if not is_plain_text(name):
        return "holds a control character or is not valid text"
    return None


def clean_name(text: str, where: object) -> str:
    """Return a name as it is published, or refuse it, saying `where` it was found."""
    name = unicodedata.normalize("NFC", text).strip()  # macOS decomposes accents in file names
    if fault := name_fault(name):
        raise HereaboutsError(f"{where}: the name {name!r} {fault}. Choose another.")
    return ELSEWHERE if name_key(name) == ELSEWHERE else name
