"""Find the pretrained weights."""

import hashlib
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from hereabouts.models.errors import HereaboutsError

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
FILE = "model.safetensors"
_SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
_ABANDONED_AFTER_S = 600
INSTALLED = Path(sys.prefix, "share", "hereabouts", FILE)  # where deploy/install.sh keeps them

log = logging.getLogger(__name__)


def find_weights(folder: Path | str | None = None) -> Path:
    """Return the weights file in `folder` or HEREABOUTS_WEIGHTS, or the installer's.

    Failing those, download it, once.
    """
    folder = folder or os.environ.get("HEREABOUTS_WEIGHTS")
    if not folder and _is_sound(INSTALLED):
        return INSTALLED
    path = Path(folder) if folder else _downloaded()
    if os.path.isdir(path):  # noqa: PTH112 (which, unlike Path's, bears a folder that is shut)
        path /= FILE
    if not _is_sound(path):
        raise HereaboutsError(
            f"{path}: is missing, damaged or another model. Check the path. {_by_hand()}"
        )
    return path


def _is_sound(path: Path) -> bool:
    try:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == _SHA256
    except OSError:
        return False


def _downloaded() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # one small file needs no pool of threads
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    if isinstance(cached, str) and _is_sound(Path(cached)):
        return Path(cached)
    log.info("Downloading %s (15 MB), once.", REPOSITORY)
    # Each download that is cut off leaves a part under a new name, which in time would fill a card.
    for part in Path(constants.HF_HUB_CACHE).glob(f"models--*/blobs/{_SHA256}*.incomplete"):
        with suppress(OSError):
            if part.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                part.unlink()
    try:
        # The hub's cache is neither synced nor checked, so a power cut can leave a part of a file.
        again = cached is not None
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, force_download=again))
    except Exception as error:  # its HTTP library's errors come through as they are
        raise HereaboutsError(
            f"The network's weights cannot be downloaded ({_first_cause(error)}). "
            f"Check the internet connection. {_by_hand()}"
        ) from error


def _first_cause(error: BaseException) -> str:
    """The hub wraps what the system said, such as that a name or a certificate is bad."""
    while not getattr(error, "strerror", None) and (inner := error.__cause__ or error.__context__):
        error = inner
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP status {status}"
    return getattr(error, "strerror", None) or type(error).__name__


def _by_hand() -> str:
    return (
        f"Or save https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} in a folder, and "
        "name that with --weights, or as `weights` in a device's settings."
    )
