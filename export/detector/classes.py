"""Class names, as the YOLO tools and TensorFlow keep them beside a model or inside it."""

import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import onnx
import yaml
from google.protobuf.message import DecodeError

from hereabouts.device.files import read_text
from hereabouts.models.backends import Runtime
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import clean_name, folded

MAX_CLASSES = 5000
_MAX_NOTES_BYTES = 2**20
_PLACEHOLDERS = ("", "???", "n/a", "background", "__background__", "none", "unknown")
_NUMBERED_LINE = re.compile(r"\s*([0-9]+)[:\s]+(.+)")


def read_classes(path: Path) -> tuple[str, ...]:
    """Read one name a line, or a YAML or JSON file's `names`. Unused numbers get an empty name."""
    text, suffix = read_text(path), path.suffix.lower()
    if suffix == ".pbtxt":
        raise HereaboutsError(f"{path}: a .pbtxt map is not read. List its names, one a line.")
    if suffix not in (".json", ".yaml", ".yml"):
        return class_list(_lines(text), path)
    content = _parse(text, path)
    return class_list(content.get("names") if isinstance(content, dict) else None, path)


def stored_notes(model: bytes, runtime: Runtime) -> dict[str, Any]:
    """Return what a model file says of itself, under Ultralytics' keys, such as `names`."""
    try:
        if runtime == "onnx":
            notes = {note.key: note.value for note in onnx.load_from_string(model).metadata_props}
            nested = notes.keys() & {"names", "imgsz"}
            return notes | {key: _parse(notes[key], f"its {key!r}") for key in nested}
        # A TFLite file may end in a zip archive, which its runtime ignores.
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            for name in archive.namelist():
                content = archive.open(name).read(_MAX_NOTES_BYTES).decode(errors="replace")
                if "label" in name:
                    return {"names": _lines(content)}
                if "meta" in name and isinstance(parsed := _parse(content, name), dict):
                    return parsed
    except (DecodeError, zipfile.BadZipFile, zlib.error):
        pass
    return {}


def class_list(names: Any, where: object) -> tuple[str, ...]:
    """Check names that were read as a list, or as a mapping from class numbers."""
    if isinstance(names, dict) and all(key.isdecimal() and len(key) < 6 for key in names):
        by_number = {int(key): name for key, name in names.items()}
        names = [by_number.get(number, "") for number in range(max(by_number, default=-1) + 1)]
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        classes = ["" if folded(n) in _PLACEHOLDERS else clean_name(n, where) for n in names]
        if any(classes) and len(classes) <= MAX_CLASSES:
            return tuple(classes)
    raise HereaboutsError(
        f"{where}: must list 1 to {MAX_CLASSES} class names, in the order of their numbers."
    )


def _lines(text: str) -> list[str] | dict[str, str]:
    """Return the names, by number if the lines run `0 person`, `1 bicycle` and so on."""
    lines = text.rstrip().splitlines()
    numbered = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    if lines and len(numbered) == len(lines) and numbered[0][1] == "0":
        return {match[1]: match[2] for match in numbered}
    return lines


def _parse(text: str, where: object) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)  # only strings, so that `no` stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise HereaboutsError(f"{where}: is not valid YAML or JSON ({error}).") from error
