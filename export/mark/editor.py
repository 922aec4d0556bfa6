"""What the marking page can read and change. Every change goes straight to the tables on disk."""

import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

from hereabouts.device.sources.kinds import is_photo, is_video
from hereabouts.device.sources.recording import open_recording
from hereabouts.export import labels
from hereabouts.export.clips import is_for_objects, own_place
from hereabouts.export.labels import Segment, labels_in, read_labels, table_of
from hereabouts.export.mark.edits import Edit, put_label, put_mark, rest_of, span
from hereabouts.export.mark.history import History, Step
from hereabouts.export.objects.carry import Carrier
from hereabouts.export.objects.folders import walk
from hereabouts.export.objects.frame_cache import FrameCache, cache_frames
from hereabouts.export.objects.marks import (
    COLUMNS,
    MIN_SIDE_PX,
    Mark,
    marks_file,
    marks_in,
    read_marks,
)
from hereabouts.export.tables import Table
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import clean_name, name_fault, spelled_as
from hereabouts.models.objects.boxes import to_corner

_GONE = "That is no longer in the table. Reload the page."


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
        self.history = History()

    def overview(self) -> dict[str, Any]:
        return {"clips": self._clips}

    def frame(self, clip: str, index: int) -> bytes:
        return self._open(clip)[0].jpegs[index]

    def view(self, clip: str) -> dict[str, Any]:
        """Return a clip's frames, marks, carried boxes and labelled stretches."""
        cache, carrier, duration_s = self._open(clip)
        everywhere, table = read_marks(self._folder), self._labels_file(clip)
        stretches = read_labels(table) if table and table.exists() else []
        marks = [mark for mark in everywhere if mark.clip == clip]
        return {
            "times": cache.times.tolist(),
            "sizes": cache.sizes,
            "duration": duration_s,
            "names": list(dict.fromkeys(mark.name for mark in everywhere)),
            "marks": [
                {"index": cache.index_at(m.t), "t": m.t, "name": m.name, "box": m.box}
                for m in sorted(marks, key=lambda mark: mark.t)
            ],
            "boxes": {
                index: [
                    {"name": c.name, "box": to_corner(c.box), "marked": not c.away_s} for c in boxes
                ]
                for index, boxes in carrier.carry(marks).items()
            },
            "stretches": table and [stretch for stretch in stretches if stretch.place],
            "places": self._places(stretches),
            "steps": self.history.next_steps(),
            "own_place": self._own_place(clip),
        }

    def add_mark(self, edit: Edit) -> None:
        cache, _, duration_s = self._open(edit.clip)
        path = marks_file(self._folder)
        table = Table.read_or_start(path, COLUMNS)
        marks = marks_in(self._folder, table.rows)
        name = clean_name(edit.name, edit.clip)
        name = spelled_as(name, list(dict.fromkeys(mark.name for mark, _ in marks))) or name
        new, index = Mark(edit.clip, edit.t, name, edit.box, edit.clip), cache.index_at(edit.t)
        new.check_time(duration_s)
        new.check_box(cache.sizes[index])
        if new.box and min(new.box[2:]) < MIN_SIDE_PX:
            raise HereaboutsError("That box is too small. Drag a larger one.")
        rivals = [
            (old, row)
            for old, row in marks
            if (old.clip, old.name) == (new.clip, name) and cache.index_at(old.t) == index
        ]
        put_mark(table, new, rivals, edit.answer)
        self._save(f"marking {_in_words(new)}", edit, path, table)

    def remove_mark(self, edit: Edit) -> None:
        gone, path = Mark(edit.clip, edit.t, edit.name, edit.box), marks_file(self._folder)
        table = Table.read_or_start(path, COLUMNS)
        rows = [row for mark, row in marks_in(self._folder, table.rows) if mark == gone]
        if not rows:
            raise HereaboutsError(_GONE)
        for row in rows:
            table.remove(row)
        self._save(f"removing {_in_words(gone)}", edit, path, table)

    def add_label(self, edit: Edit) -> None:
        """Give a stretch a place, over whatever it had."""
        path, table = self._labels(edit.clip)
        start_s, end_s = round(float(edit.t), 2), round(float(edit.end_s), 2)
        duration_s = round(self._open(edit.clip)[2], 2)
        if not 0 <= start_s < end_s <= duration_s:
            raise HereaboutsError("A stretch must end after it starts, within the clip.")
        stretches = [stretch for stretch, _ in labels_in(table.rows)]
        place, own = clean_name(edit.name, edit.clip), self._own_place(edit.clip)
        new = Segment(start_s, end_s, spelled_as(place, self._places(stretches)) or place)
        added = [new]
        if own and not any(stretch.place for stretch in stretches):
            added += rest_of(Segment(0.0, duration_s, own), new, edit.answer)
        for segment in added:
            put_label(table, segment, edit.answer)
            table = table.reread()
        self._save(f"labelling {new.place}, {span(new)}", edit, path, table)

    def remove_label(self, edit: Edit) -> None:
        gone, (path, table) = Segment(edit.t, edit.end_s, edit.name), self._labels(edit.clip)
        row = dict(labels_in(table.rows)).get(gone)
        if not row:
            raise HereaboutsError(_GONE)
        table.remove(row)
        self._save(f"removing {gone.place}, {span(gone)}", edit, path, table)

    def _save(self, what: str, edit: Edit, path: Path, table: Table) -> None:
        # A table that is a link stays one, even when it holds no rows.
        content = None if table.reread().is_bare and not path.is_symlink() else table.content()
        self.history.save(Step(what, edit.clip, edit.t), path, content)

    def _load(self, clip: str) -> tuple[FrameCache, Carrier, float]:
        if clip not in self._clips:
            raise HereaboutsError(f"{clip}: is not one of the clips. Start `mark` again.")
        recording = open_recording(self._folder / clip)
        marks = [mark for mark in read_marks(self._folder) if mark.clip == clip]
        cache = cache_frames(recording, marks, whole=True)
        return cache, Carrier(cache), recording.duration_s

    def _labels_file(self, clip: str) -> Path | None:
        """Return the table that a clip has or would get, unless nothing would read it."""
        video = self._folder / clip
        if not is_video(video) or self._is_for_objects(clip):
            return None
        table = table_of(video) or video.with_suffix(".csv")
        return None if table.parent == self._folder and is_for_objects(table) else table

    def _labels(self, clip: str) -> tuple[Path, Table]:
        self._open(clip)
        path = self._labels_file(clip)
        if path is None:
            raise HereaboutsError(f"{clip}: takes no labels, as it is a photo or is for objects.")
        return path, Table.read_or_start(path, labels.COLUMNS)

    def _is_for_objects(self, clip: str) -> bool:
        return is_for_objects(Path(clip.partition("/")[0]))

    def _own_place(self, clip: str) -> str | None:
        name = own_place(self._folder, self._folder / clip).strip()
        return None if self._is_for_objects(clip) or name_fault(name) else clean_name(name, clip)

    def _places(self, stretches: list[Segment]) -> list[str]:
        own = [self._own_place(c) for c in self._clips if "/" in c or is_video(self._folder / c)]
        named = [*own, *(stretch.place for stretch in stretches), ELSEWHERE]
        return list(dict.fromkeys(filter(None, named)))


def _in_words(mark: Mark) -> str:
    return f"{mark.name} {'at' if mark.box else 'as not there at'} {mark.t:.1f} s"
