"""Read JSON, YAML or XML into one shape, so that each tool's layout is described only once."""

import json
import re
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from hereabouts.device.files import reading
from hereabouts.models.arrays import Floats

MAX_BYTES = 2 * 2**20  # OpenCV's sample program also saves every corner, about 5 kB a view
_MAX_YAML_DEPTH, _MAX_YAML_ITEMS = 20, 200_000
_MAX_NUMBERS = 16  # in one field
_LARGEST_NUMBER = 1e12
# OpenCV writes two things that the formats do not allow.
_OPENCV_DIRECTIVE = re.compile(r"^%YAML:[\d.]+", re.MULTILINE)
_OPENCV_COMMENT = re.compile(r"(?<=[\r\n])[ \t]*//[^\r\n]*")


class LensFileError(Exception):
    """What is wrong with a lens file, and the fix. The caller adds the file's name."""


def load(path: Path) -> dict[Any, Any]:
    """Parse a file by its content. Tags in YAML are ignored, so a file cannot run code."""
    with reading(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LensFileError(f"is past the limit of {MAX_BYTES >> 20} MB for a lens file.")
    # OpenCV's sample program writes the date in the computer's own encoding.
    text = data.decode("utf-8-sig", errors="replace").strip()
    if "\0" in text:
        raise LensFileError("is not UTF-8 text. Give a JSON, YAML or XML file, saved as UTF-8.")
    try:
        if text.startswith("<"):
            tree = _from_xml(ElementTree.fromstring(text))
        elif text.startswith("{"):
            tree = json.loads(_OPENCV_COMMENT.sub("", text))
        else:
            tree = _from_yaml(_OPENCV_DIRECTIVE.sub("", text))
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


def _from_yaml(text: str) -> Any:
    """Return lists, dicts and strings. libyaml builds them by recursion, so measure them first."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.CBaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_YAML_DEPTH or count > _MAX_YAML_ITEMS:
            raise LensFileError(
                f"is past the limit of {_MAX_YAML_ITEMS} values, {_MAX_YAML_DEPTH} levels deep. "
                "Give only the calibration."
            )
    return yaml.load(text, yaml.CBaseLoader)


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
        # YAML's aliases can repeat a long row many times, so stop once there are too many.
        flat = islice(chain.from_iterable(map(_listed, rows)), _MAX_NUMBERS + 1)
        try:
            numbers = np.array([float(item) for item in flat])
        except (TypeError, ValueError, OverflowError):
            numbers = np.array([np.nan])
        if not (np.abs(numbers) < _LARGEST_NUMBER).all():
            raise LensFileError(f"its {name} holds something that is not a usable number. Mend it.")
        if len(numbers) not in (counts or range(_MAX_NUMBERS + 1)):
            wanted = " or ".join(map(str, counts)) or f"at most {_MAX_NUMBERS}"
            raise LensFileError(f"its {name} should hold {wanted} numbers. Mend it.")
        return numbers

    def number(self, *names: str) -> float | None:
        numbers = self.numbers(*names, counts=(1,))
        return numbers.item() if len(numbers) else None


def _plain(key: object) -> str:
    return re.sub(r"[\W_]", "", str(key)).lower()


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
