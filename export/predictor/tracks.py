"""Read tracks with active flags: the ADL dataset's files, or a user's own tables."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hereabouts.device.files import read_text
from hereabouts.device.sources.kinds import listing
from hereabouts.export.tables import read_table
from hereabouts.models.arrays import Bools, Floats
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.names import name_key
from hereabouts.models.objects.angles import angles_of
from hereabouts.models.objects.boxes import from_corner

COLUMNS = ("time", "track", "object", "x", "y", "width", "height", "active")
# ADL comes with no calibration. Its chest-worn GoPro is taken to be this ideal fisheye.
ADL_LENS = Lens.from_fov((640, 480), 120)
_ADL_FILES = "object_annot_P_*.txt"
_ADL_FPS = 30
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "false", "no"), False)


@dataclass(frozen=True)
class FlaggedTrack:
    name: str
    times: Floats  # (M,), rising
    angles: Floats  # (M, 6)
    active: Bools  # (M,): the wearer is using it


def read_tracks(path: Path, lens: Lens | None) -> list[list[FlaggedTrack]]:
    """Return the tracks of each recording in a table, a folder of tables, or ADL's folder."""
    adl = sorted(path.glob(_ADL_FILES)) or sorted(path.glob(f"*/{_ADL_FILES}"))
    if adl := [file for file in adl if not file.stem.endswith("_frames")]:  # those list no boxes
        return [_read_adl(file) for file in adl]
    tables = [f for f in listing(path) if f.suffix.lower() == ".csv"] if path.is_dir() else [path]
    if not tables:
        raise HereaboutsError(
            f"{path}: holds neither ADL's files nor tables of {','.join(COLUMNS)}."
        )
    if lens is None:
        raise HereaboutsError(f"{path}: its boxes are in pixels. Give their lens with --lens.")
    return [_read_table(table, lens) for table in tables]


def _read_adl(path: Path) -> list[FlaggedTrack]:
    """Read ADL's own rows, or those of the copy that gives a class number for the track's."""
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    try:
        cells = np.array(rows).reshape(len(rows), 8)
        numbers = cells[:, :7].astype(float)
        numbered = not np.isin(numbers[:, 5], (0, 1)).all()  # else that column is `active`
        track = numbers[:, 0] * numbered
        boxes, frames, active = np.split(numbers[:, int(numbered) :][:, :6], [4, 5], axis=1)
        if not (rows and (np.abs(numbers) < 1e7).all() and np.isin(active, (0, 1)).all()):
            raise ValueError
    except ValueError:
        raise HereaboutsError(
            f"{path}: is not ADL's rows of `track x1 y1 x2 y2 frame active label`. Copy it again."
        ) from None
    names = np.array([re.sub("^(active|passive)_", "", x).replace("/", "_") for x in cells[:, 7]])
    times, angles = frames[:, 0] / _ADL_FPS, angles_of(boxes, ADL_LENS)
    # The rows are in track order.
    ends = (np.diff(track) != 0) | (names[1:] != names[:-1]) | (np.diff(times) <= 0)
    return [
        FlaggedTrack(names[own[0]], times[own], angles[own], active[own, 0] > 0)
        for own in np.split(np.arange(len(names)), np.flatnonzero(ends) + 1)
    ]


def _read_table(path: Path, lens: Lens) -> list[FlaggedTrack]:
    found: dict[tuple[str, str], dict[float, tuple[float, ...]]] = defaultdict(dict)
    for row in read_table(path, COLUMNS):
        x, y, width, height = map(row.number, COLUMNS[3:7])
        active = _FLAGS.get(row.text("active").casefold())
        if active is None:
            raise row.error(f"active is {row.text('active')!r}. Write 1 or 0.")
        if min(width, height) <= 0 or not lens.sees(np.array([x + width / 2, y + height / 2])):
            raise row.error(
                f"the box is empty or outside the lens's {lens.image_size[0]}x"
                f"{lens.image_size[1]} frame. Give its top-left corner and size in pixels."
            )
        track, t = found[name_key(row.text("object")), row.text("track")], row.seconds("time")
        if t in track:
            raise row.error(f"its track already has a box at {t:g} s. Keep one.")
        track[t] = (t, x, y, width, height, active)
    tracks = []
    for (name, _), track in found.items():
        rows = np.array(sorted(track.values()))
        angles = angles_of(from_corner(rows[:, 1:5]), lens)
        tracks.append(FlaggedTrack(name, rows[:, 0], angles, rows[:, 5] > 0))
    return tracks
