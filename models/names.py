"""The rules for the names that users give to places and objects."""

import unicodedata

from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE

MAX_LENGTH = 100
# Home Assistant reads these as its own states.
_RESERVED = ("none", "unknown", "unavailable")


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common: no case, spacing or accent form."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def clean_name(text: str, where: object) -> str:
    """Return a name as it is published, or refuse it, saying `where` it was found."""
    name = unicodedata.normalize("NFC", text).strip()  # macOS decomposes accents in file names
    if name_key(name) in _RESERVED:
        cause = "is reserved by Home Assistant"
    elif not 0 < len(name) <= MAX_LENGTH:
        cause = f"must have 1 to {MAX_LENGTH} characters"
    elif any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        cause = "holds a control character or is not valid text"
    else:
        return ELSEWHERE if name_key(name) == ELSEWHERE else name
    raise HereaboutsError(f"{where}: the name {name!r} {cause}. Choose another.")
