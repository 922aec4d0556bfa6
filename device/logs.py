"""Say a thing once, since a log that repeats wears out a memory card."""

import logging
import re
import time
from functools import lru_cache

log = logging.getLogger("hereabouts.device")

REPEAT_AFTER_S = 600


def say(text: str, level: int = logging.WARNING) -> None:
    """Log `text`, unless it was logged in the same ten minutes."""
    _say(text, level, time.monotonic() // REPEAT_AFTER_S)


@lru_cache(maxsize=64)
def _say(text: str, level: int, period: float) -> None:
    log.log(level, "%s", text)


def without_secrets(url: str) -> str:
    """Cut a URL down to its scheme, host and port: cameras put passwords in all the rest."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url
    return f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}"
