"""What the marking page can read and change. Every change goes straight to the tables on disk."""

import shutil
import unicodedata
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from hereabouts.device.sources.kinds import is_photo, is_video
from hereabouts.device.sources.recording import open_recording
from hereabouts.export.labels import Segment, read_labels, write_labels
from hereabouts.export.objects.carry import Carrier
from hereabouts.export.objects.folders import walk
from hereabouts.export.objects.marks import (
    FILE,
    MIN_SIDE_PX,
    Mark,
    marks_file,
    read_marks,
    write_marks,
)
from hereabouts.export.objects.reel import Reel, load_reel
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE, Box
from hereabouts.models.files import replacing
from hereabouts.models.names import clean_name, name_key
from hereabouts.models.objects.boxes import from_corner, overlaps, to_corner


class Edit(Struct, frozen=True):
    clip: str
    name: str
    t: float
    box: Box | None = None  # of a mark; None says that the object is not in the frame
    end_s: float = 0.0  # of a stretch


class Editor:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        files = [path for path in walk(folder) if is_video(path) or is_photo(path)]
        clips = [path.relative_to(folder).as_posix() for path in sorted(files, key=is_photo)]
        self._clips = list(dict.fromkeys(clips + [mark.clip for mark in read_marks(folder)]))
        if not self._clips:
            raise HereaboutsError(f"{folder}: holds no videos or photos. Give the clips' folder.")
        for clip in self._clips:
            if any(unicodedata.category(letter) == "Cs" for letter in clip):
                raise HereaboutsError(f"{folder}: the name {clip!r} is not UTF-8. Rename it.")
        self._open = lru_cache(2)(self._load)
        self._backed_up: set[Path] = set()

    def overview(self) -> dict[str, Any]:
        tops = {self._folder / clip.partition("/")[0] for clip in self._clips}
        places = {top.name if top.is_dir() else top.stem for top in tops} - {Path(FILE).stem}
        return {"clips": self._clips, "places": sorted({*places, ELSEWHERE})}

    def frame(self, clip: str, index: int) -> bytes:
        return self._open(clip)[0].jpegs[index]

    def view(self, clip: str) -> dict[str, Any]:
        """Return a clip's frames, marks, carried boxes and labelled stretches."""
        reel, carrier, duration_s = self._open(clip)
        everywhere, labels = read_marks(self._folder), self._labels_file(clip)
        marks = [mark for mark in everywhere if mark.clip == clip]
        return {
            "times": reel.times.tolist(),
            "sizes": reel.sizes,
            "duration": duration_s,
            "names": list(dict.fromkeys(mark.name for mark in everywhere)),
            "marks": [
                {"index": reel.index_at(m.t), "t": m.t, "name": m.name, "box": m.box}
                for m in sorted(marks, key=lambda mark: mark.t)
            ],
            "boxes": {
                index: [
                    {"name": c.name, "box": to_corner(c.box), "marked": not c.away_s} for c in boxes
                ]
                for index, boxes in carrier.carry(marks).items()
            },
            "stretches": labels and _stretches(labels),
        }

    def add_mark(self, edit: Edit) -> None:
        """Add a mark, in place of any of its name in that frame that it contradicts."""
        reel, _, duration_s = self._open(edit.clip)
        new = Mark(edit.clip, edit.t, clean_name(edit.name, edit.clip), edit.box, edit.clip)
        new.check_time(duration_s)
        new.check_box(reel.sizes[reel.index_at(new.t)])
        if new.box and min(new.box[2:]) < MIN_SIDE_PX:
            raise HereaboutsError("That box is too small. Drag a larger one.")

        def gives_way(old: Mark) -> bool:
            same = old.clip == new.clip and name_key(old.name) == name_key(new.name)
            apart = old.box and new.box and not overlaps(from_corner(old.box), from_corner(new.box))
            return same and reel.index_at(old.t) == reel.index_at(new.t) and not apart

        self._save_marks([*(m for m in read_marks(self._folder) if not gives_way(m)), new])

    def remove_mark(self, edit: Edit) -> None:
        gone = Mark(edit.clip, edit.t, edit.name, edit.box)
        self._save_marks([mark for mark in read_marks(self._folder) if mark != gone])

    def label_stretch(self, edit: Edit) -> None:
        """Give a stretch a place, over whatever it had; with no name, leave it unlabelled."""
        start, end = round(edit.t, 2), round(edit.end_s, 2)
        if not 0 <= start < end <= self._open(edit.clip)[2] + 0.01:
            raise HereaboutsError("A stretch must end after it starts, within the clip.")
        path = self._labels_file(edit.clip)
        if path is None:
            raise HereaboutsError(f"{edit.clip}: only a video not called 'objects' takes labels.")
        place = clean_name(edit.name, edit.clip) if edit.name else None
        kept = [Segment(start, end, place)] if place else []
        for old in _stretches(path):
            kept.append(replace(old, end_s=min(old.end_s, start)))
            kept.append(replace(old, start_s=max(old.start_s, end)))
        kept = sorted((s for s in kept if s.start_s < s.end_s), key=lambda s: s.start_s)
        self._back_up(path)
        write_labels(path, kept)

    def _load(self, clip: str) -> tuple[Reel, Carrier, float]:
        if clip not in self._clips:
            raise HereaboutsError(f"{clip}: is not one of the clips. Start `mark` again.")
        recording = open_recording(self._folder / clip)
        marks = [mark for mark in read_marks(self._folder) if mark.clip == clip]
        reel = load_reel(recording, marks, whole=True)
        return reel, Carrier(reel), recording.duration_s

    def _labels_file(self, clip: str) -> Path | None:
        video = self._folder / clip
        path = video.with_suffix(".csv")
        return path if is_video(video) and path.name.lower() != FILE else None

    def _save_marks(self, marks: list[Mark]) -> None:
        self._back_up(marks_file(self._folder))
        write_marks(self._folder, marks)

    def _back_up(self, table: Path) -> None:
        """Keep a table as it first was, since rewriting drops any notes and extra columns."""
        backup = table.with_name(f"{table.name}~")
        if table not in self._backed_up and table.exists() and not backup.exists():
            with replacing(backup) as draft:
                shutil.copyfile(table, draft)
        self._backed_up.add(table)


def _stretches(path: Path) -> list[Segment]:
    return read_labels(path) if path.exists() else []
