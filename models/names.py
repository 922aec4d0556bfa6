"""The rules for the names that users give to places and objects."""

import unicodedata

from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE

MAX_LENGTH = 100
# Home Assistant reads these as its own states.
_RESERVED = ("none", "unknown", "unavailable")


def folded(text: str) -> str:
    """Return text in lower case, with single spaces and composed accents.

    Home Assistant's ids are made of this, so it must never change. Compare names by `name_key`.
    """
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common: no case, spacing or accent form."""
    return folded(name)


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
