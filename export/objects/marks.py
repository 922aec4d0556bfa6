"""`objects.csv`: the boxes that the user drew around objects in their clips."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath

from hereabouts.device.sources.kinds import is_photo, listing
from hereabouts.export.tables import Row, read_table, write_table
from hereabouts.models.arrays import Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Box
from hereabouts.models.names import clean_name, folded, name_key

FILE = "objects.csv"
COLUMNS = ("clip", "time", "object", "x", "y", "width", "height")
MIN_SIDE_PX = 2
_OVERHANG = 0.02  # of the frame: a box dragged to the edge may end a little past it


@dataclass(frozen=True)
class Mark:
    clip: str  # relative to the clips' folder, with forward slashes
    t: float
    name: str
    box: Box | None  # None: the object is not in this frame
    where: str = field(default="", compare=False)  # the file and line, for messages

    def check_time(self, duration_s: float) -> None:
        if not 0 <= self.t <= duration_s:
            raise HereaboutsError(
                f"{self.where}: the time {self.t:g} s is outside {self.clip}, which lasts "
                f"{duration_s:.1f} s. Give seconds from the start of the clip."
            )

    def check_box(self, size: Size) -> None:
        if self.box is None:
            return
        x, y, width, height = self.box
        ends = x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1]
        if min(ends) < -_OVERHANG or max(ends) > 1 + _OVERHANG or max(ends[:2]) >= 1:
            raise HereaboutsError(
                f"{self.where}: the box reaches outside the {size[0]}x{size[1]} frame of "
                f"{self.clip}. Give its top-left corner and size, in the upright frame's pixels."
            )


def marks_file(clips: Path) -> Path:
    return _entries(clips).get(FILE, clips / FILE)


def read_marks(clips: Path) -> list[Mark]:
    """Return the marks beside the clips, if any, with each name in its first spelling."""
    path = marks_file(clips)
    rows = read_table(path, COLUMNS) if path.exists() else []
    return list(dict.fromkeys(mark for mark, _ in marks_in(clips, rows)))


def marks_in(clips: Path, rows: Iterable[Row]) -> list[tuple[Mark, Row]]:
    spellings: dict[str, str] = {}
    marks, entries = [], cache(_entries)
    for row in rows:
        name = clean_name(row.text("object"), row.where)
        name = spellings.setdefault(name_key(name), name)
        clip = _find_clip(clips, row, entries)
        t = 0.0 if is_photo(clips / clip) and not row.text("time") else row.seconds("time")
        marks.append((Mark(clip, t, name, box_in(row), row.where), row))
    return marks


def write_marks(clips: Path, marks: Iterable[Mark]) -> None:
    write_table(marks_file(clips), COLUMNS, (list(cells_of(mark).values()) for mark in marks))


def cells_of(mark: Mark) -> dict[str, object]:
    # With two decimals, no number can be read as having a thousands mark.
    box = [round(side, 1) for side in mark.box] if mark.box else [""] * 4
    return dict(zip(COLUMNS, (mark.clip, round(mark.t, 2), mark.name, *box), strict=True))


def box_in(row: Row) -> Box | None:
    if not any(row.text(column) for column in COLUMNS[3:]):
        return None
    x, y, width, height = map(row.number, COLUMNS[3:])
    if min(width, height) < MIN_SIDE_PX:
        raise row.error(
            f"the box is {width:g} by {height:g}. Give its size in pixels, {MIN_SIDE_PX} or more."
        )
    return x, y, width, height


def _find_clip(clips: Path, row: Row, entries: Callable[[Path], dict[str, Path]]) -> str:
    text = row.text("clip")
    # A backslash is part of a name where there is such a file, and else a Windows separator.
    for typed in (PurePosixPath(text), PureWindowsPath(text)):
        path: Path | None = clips if typed.parts else None
        for part in typed.parts:
            found = entries(path) if path and path.is_dir() else {}
            path = found.get(part) or found.get(folded(part))
        if path:
            return path.relative_to(clips).as_posix()
    raise row.error(
        f"there is no clip {text!r} in {clips}. Give its path from that folder, like desk.mp4."
    )


def _entries(folder: Path) -> dict[str, Path]:
    """List a folder by name, and also case-blind, since tables travel between systems."""
    paths = listing(folder)
    return {folded(path.name): path for path in paths} | {path.name: path for path in paths}
