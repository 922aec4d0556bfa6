"""Tables of `start,end,place`: the labels of a walk, and the segments found in a recording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from hereabouts.device.sources.kinds import is_video
from hereabouts.export.tables import read_table, write_table
from hereabouts.models.names import clean_name, name_key

COLUMNS = ("start", "end", "place")
MAX_SECONDS = 366 * 86400
_OVERRUN_S = 2  # people round the last time up


@dataclass(frozen=True)
class Segment:
    start_s: float
    end_s: float
    place: str | None  # None: no answer, or a stretch left unlabelled


def read_labels(path: Path, duration_s: float = MAX_SECONDS) -> list[Segment]:
    """Return the segments in time order. They may leave gaps but not overlap."""
    found = []
    for row in read_table(path, COLUMNS):
        start, end, place = row.seconds("start"), row.seconds("end"), row.text("place")
        if not 0 <= start < end:
            raise row.error(
                f"runs from {start:g} to {end:g} s. Give times from the start of the "
                "recording, with the end after the start."
            )
        if start >= duration_s or end > duration_s + _OVERRUN_S:
            raise row.error(
                f"runs to {end:g} s, but the recording ends at {duration_s:.1f} s. "
                "Give times in seconds, or as m:ss."
            )
        found.append((Segment(start, end, clean_name(place, row.where) if place else None), row))
    found.sort(key=lambda pair: pair[0].start_s)
    for (before, _), (after, row) in pairwise(found):
        if after.start_s < before.end_s:
            raise row.error(
                f"starts at {after.start_s:g} s, inside the stretch that ends at "
                f"{before.end_s:g} s. Give each moment one place."
            )
    return [segment for segment, _ in found]


def tables_beside(entries: Sequence[Path]) -> dict[Path, Path]:
    """Pair each video or folder among a folder's entries with the NAME.csv of its name, if any."""
    tables = {name_key(path.stem): path for path in entries if path.suffix.lower() == ".csv"}
    names = {path: path.name if path.is_dir() else path.stem for path in entries}
    return {
        path: tables[name_key(name)]
        for path, name in names.items()
        if name_key(name) in tables and (path.is_dir() or is_video(path))
    }


def write_labels(path: Path, segments: Iterable[Segment]) -> None:
    rows = ((round(s.start_s, 3), round(s.end_s, 3), s.place or "") for s in segments)
    write_table(path, COLUMNS, rows)


def segments_of(changes: Sequence[tuple[float, str | None]], end_s: float) -> list[Segment]:
    """Turn (time, new answer) pairs into segments that run from 0 to `end_s`."""
    marks = [(0.0, None), *changes, (end_s, None)]
    return [Segment(a, b, place) for (a, place), (b, _) in pairwise(marks) if b > a]


def clock(seconds: float) -> str:
    """Return m:ss, or h:mm:ss."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
