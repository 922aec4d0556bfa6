"""Say a thing once, since a log that repeats wears out a memory card, and never a password."""

import logging
import os
import re
import time
from functools import lru_cache
from pathlib import Path

log = logging.getLogger("hereabouts.device")

REPEAT_AFTER_S = 600

_SCHEME = r"\s*([a-z][a-z0-9+]+://)"
# Where an @ follows a / ? or #, what looks like the host may be part of the login.
_SURE_HOST = r"(?:[^/?#]*@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?)(?:[/?#][^@]*)?\s*"
_SIGNS_OF_ADDRESS = r"(?i)[:@?=]|\b(?:rtsp|rtmp|http)s?[;/\\]"


def say(text: str, level: int = logging.WARNING) -> None:
    """Log `text`, unless it was logged in the same ten minutes."""
    _say(text, level, time.monotonic() // REPEAT_AFTER_S)


@lru_cache(maxsize=64)
def _say(text: str, level: int, period: float) -> None:
    log.log(level, "%s", text)


def may_be_address(text: str) -> bool:
    """Tell whether this may be a URL, however mistyped. An existing file is not."""
    signs = re.search(_SIGNS_OF_ADDRESS, os.path.splitdrive(text)[1] or text)
    return bool(signs) and not os.path.exists(text)  # noqa: PTH110


def without_secrets(source: str) -> str:
    """Cut a URL down to its scheme, host and port, or less: cameras put passwords in the rest."""
    if not may_be_address(source):
        return source
    if match := re.fullmatch(_SCHEME + _SURE_HOST, source, re.IGNORECASE):
        return match[1] + match[2]
    match = re.match(_SCHEME, source, re.IGNORECASE)
    return f"{match[1] if match else ''}(address hidden)"


def hide_secrets(text: str, *given: str) -> str:
    """Cut short, in `text`, each of `given` that may be a URL: as typed, as a path, or quoted."""
    for source in filter(may_be_address, given):
        spellings = {source, source.strip(), str(Path(source))}
        spellings |= {quote(each)[1:-1] for each in spellings for quote in (repr, ascii)}
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        text = without_secrets(source).join(re.split(pattern, text))
    return text
