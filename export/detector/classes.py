"""Lists of class names, as the YOLO tools and TensorFlow's label files keep them."""

from pathlib import Path
from typing import Any

import onnx
import yaml

from hereabouts.device.files import read_text
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import clean_name, name_key

MAX_CLASSES = 5000
_PLACEHOLDERS = ("", "???", "n/a", "background", "__background__", "none", "unknown")


def read_classes(path: Path) -> tuple[str, ...]:
    """Read one name a line, or a YAML file's `names`. Unused numbers get an empty name."""
    text = read_text(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return _listed(text.rstrip().splitlines(), path)
    content = _parse(text, path)
    return _listed(content.get("names") if isinstance(content, dict) else None, path)


def stored_classes(model: bytes, path: Path) -> tuple[str, ...] | None:
    """Return the `names` that an ONNX file carries, as Ultralytics' exports do."""
    stored = {entry.key: entry.value for entry in onnx.load_from_string(model).metadata_props}
    return _listed(_parse(stored["names"], path), path) if "names" in stored else None


def _parse(text: str, path: Path) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)  # only strings, so that `no` stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise HereaboutsError(f"{path}: its class names are not valid YAML ({error}).") from error


def _listed(names: Any, path: Path) -> tuple[str, ...]:
    if isinstance(names, dict) and all(key.isdecimal() and len(key) < 6 for key in names):
        by_number = {int(key): name for key, name in names.items()}
        names = [by_number.get(number, "") for number in range(max(by_number, default=-1) + 1)]
    texts = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not texts or not 0 < len(names) <= MAX_CLASSES:
        raise HereaboutsError(
            f"{path}: must list 1 to {MAX_CLASSES} class names, in the order of their numbers."
        )
    return tuple("" if name_key(n) in _PLACEHOLDERS else clean_name(n, path) for n in names)
