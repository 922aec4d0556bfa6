"""Find the pretrained weights."""

import hashlib
import logging
import os
from pathlib import Path

from hereabouts.models.errors import HereaboutsError

REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
FILE = "model.safetensors"
_SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"

log = logging.getLogger(__name__)


def find_weights(folder: Path | str | None = None) -> Path:
    """Return the weights file in `folder` or HEREABOUTS_WEIGHTS, or else download it, once."""
    folder = folder or os.environ.get("HEREABOUTS_WEIGHTS")
    path = Path(folder) if folder else _downloaded()
    if path.is_dir():
        path /= FILE
    if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != _SHA256:
        raise HereaboutsError(f"{path}: is missing, damaged or another model. {_by_hand()}")
    return path


def _downloaded() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION), str):
        return Path(cached)
    log.info("Downloading %s (15 MB), once.", REPOSITORY)
    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # its HTTP library's errors come through as they are
        raise HereaboutsError(
            f"The network's weights cannot be downloaded ({type(error).__name__}). "
            f"Check the connection and try again. {_by_hand()}"
        ) from error


def _by_hand() -> str:
    return (
        f"You can save https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} "
        "in a folder, and name that folder with --weights."
    )
