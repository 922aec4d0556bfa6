"""Tables of `start,end,place`: the labels of a walk, and the segments found in a recording."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from hereabouts.device.sources.kinds import is_video, listing
from hereabouts.export.tables import Row, read_table, write_table
from hereabouts.models.errors import HereaboutsError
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
    return [segment for segment, _ in labels_in(read_table(path, COLUMNS), duration_s)]


def labels_in(rows: Iterable[Row], duration_s: float = MAX_SECONDS) -> list[tuple[Segment, Row]]:
    found = []
    for row in rows:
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
    return found


def recording_name(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def tables_beside(entries: Sequence[Path]) -> dict[Path, Path]:
    """Pair each video or folder among a folder's entries with the NAME.csv of its name, if any."""
    found = {path: _only_table(path, tables) for path, tables in _tables_by_name(entries).items()}
    return {path: table for path, table in found.items() if table}


def table_of(recording: Path) -> Path | None:
    """Return the table that labels a video or a folder of photos, if there is one."""
    return _only_table(recording, _tables_by_name(listing(recording.parent)).get(recording, []))


def _tables_by_name(entries: Sequence[Path]) -> dict[Path, list[Path]]:
    """A table spelled just as a recording is belongs to that one, and a video goes first."""
    videos = {path: path.stem for path in entries if is_video(path)}
    taken = set(map(name_key, videos.values()))
    names = videos | {p: p.name for p in entries if p.is_dir() and name_key(p.name) not in taken}
    exact, tables = set(names.values()), defaultdict(list)
    for path in entries:
        if path.suffix.lower() == ".csv" and not path.is_dir():
            tables[name_key(path.stem)].append(path)
    return {
        path: [t for t in tables[name_key(name)] if t.stem == name or t.stem not in exact]
        for path in entries
        if (name := names.get(path))
    }


def _only_table(recording: Path, tables: Sequence[Path]) -> Path | None:
    if len(tables) > 1:
        raise HereaboutsError(
            f"{recording}: has two tables, {tables[0].name} and {tables[1].name}. "
            "Put the rows that you want in one, and remove the other."
        )
    return tables[0] if tables else None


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
