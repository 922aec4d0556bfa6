"""Tell apart the wearers who share one state folder. Their files there hold a key after a dot."""

import hashlib
import re
import unicodedata
from pathlib import Path

from hereabouts.device.settings import Settings


def key_of(text: str) -> str:
    """Return a short stand-in for a name or a path, fit for any file name."""
    plain = unicodedata.normalize("NFC", text).strip()
    return hashlib.sha256(plain.encode(errors="backslashreplace")).hexdigest()[:12]


def named_wearer(settings: Settings) -> str | None:
    """Return the wearer's key, unless the settings leave the name to its default."""
    return None if settings.name == Settings().name else key_of(settings.name)


def known_wearers(state_dir: Path) -> set[str]:
    """Return the keys of all who have opened a camera or been paused here."""
    found = (re.search(r"\w\.([0-9a-f]{12})\b", path.name) for path in state_dir.glob("*"))
    return {match[1] for match in found if match}


def named_wearers(state_dir: Path) -> set[str]:
    return known_wearers(state_dir) - {key_of(Settings().name)}
