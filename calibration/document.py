"""Read JSON, YAML or XML into one shape, so that each tool's layout is described only once."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from hereabouts.device.files import reading
from hereabouts.models.arrays import Floats

MAX_BYTES = 2 * 2**20  # OpenCV's sample program also saves every corner, about 5 kB a view
_DIRECTIVE = re.compile(r"%YAML[: ]+[\d.]+")
_MAX_NUMBERS = 16


class LensFileError(Exception):
    """What is wrong with a lens file, and the fix. The caller adds the file's name."""


def load(path: Path) -> dict[Any, Any]:
    """Parse a file by its content. Tags in YAML are ignored, so a file cannot run code."""
    with reading(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LensFileError(f"is past the limit of {MAX_BYTES >> 20} MB for a lens file.")
    text = data.decode("utf-8-sig", errors="replace").strip()
    if "\0" in text:
        raise LensFileError("is not UTF-8 text. Give a JSON, YAML or XML file, saved as UTF-8.")
    try:
        if text.startswith("<"):
            tree = _from_xml(ElementTree.fromstring(text))
        elif text.startswith("{"):
            tree = json.loads(text)
        else:  # OpenCV's first line, "%YAML:1.0", is not YAML
            tree = yaml.load(_DIRECTIVE.sub("", text), yaml.BaseLoader)
    except (ValueError, RecursionError, yaml.YAMLError, ElementTree.ParseError) as error:
        reason = " ".join(str(error).split())[:200]
        raise LensFileError(
            f"is cut off or mistyped ({reason}). Mend it or copy it again."
        ) from error
    if not isinstance(tree, dict):
        raise LensFileError(
            "holds no lens. Give a calibration file, or run `hereabouts calibrate`."
        )
    return tree


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    return (element.text or "").strip().strip('"')


class Fields:
    """A mapping whose keys match whatever their case, spaces and underscores."""

    def __init__(self, tree: object) -> None:
        items = tree.items() if isinstance(tree, dict) else ()
        self._values = {_plain(key): value for key, value in items if value not in (None, "")}

    def get(self, *names: str) -> Any:
        """Return the value of the first name that is present, or None."""
        return next((self._values[key] for key in map(_plain, names) if key in self._values), None)

    def within(self, name: str) -> "Fields":
        return Fields(self.get(name))

    def word(self, *names: str) -> str:
        value = self.get(*names)
        if isinstance(value, dict | list):
            raise LensFileError(f"its {names[0]} should be one word. Mend it.")
        return "" if value is None else str(value).strip().lower()[:40]

    def numbers(self, *names: str, counts: tuple[int, ...] = ()) -> Floats:
        """Return a number, list or matrix as a flat array; empty if absent."""
        value = self.get(*names)
        if value is None:
            return np.empty(0)
        name = next(name for name in names if self.get(name) is not None)
        if isinstance(value, dict):
            value = Fields(value).get("data")
        rows = value.split() if isinstance(value, str) else _listed(value)
        flat = [item for row in rows[: _MAX_NUMBERS + 1] for item in _listed(row)]
        try:
            numbers = np.array([float(item) for item in flat])
        except (TypeError, ValueError, OverflowError):
            numbers = np.array([np.nan])
        if not (np.abs(numbers) < 1e12).all():
            raise LensFileError(f"its {name} holds something that is not a usable number. Mend it.")
        if len(numbers) not in (counts or range(_MAX_NUMBERS + 1)):
            wanted = " or ".join(map(str, counts)) or f"at most {_MAX_NUMBERS}"
            raise LensFileError(f"its {name} should hold {wanted} numbers. Mend it.")
        return numbers

    def number(self, *names: str) -> float | None:
        return next(iter(self.numbers(*names, counts=(1,)).tolist()), None)


def _plain(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
