"""Find the places of a CLIPS folder, and the recordings of each."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from hereabouts.device.sources import kinds
from hereabouts.device.sources.recording import Photos, Recording, Video
from hereabouts.export.home import ENROLMENT
from hereabouts.export.labels import read_labels, tables_beside
from hereabouts.models.bundle import MAX_PLACES
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import clean_name, name_key

OBJECTS_FOLDER = "objects"  # footage for marks only
_LAYOUT = "Put a clip there for each place, such as kitchen.mp4, or a folder of clips or photos."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clip:
    """Footage of one place: a whole recording, or the labelled stretches of a walk."""

    place: str
    recording: Recording
    stretches_s: tuple[tuple[float, float], ...] = ()  # none means all of it

    @property
    def duration_s(self) -> float:
        return sum(end - start for start, end in self.stretches_s) or self.recording.duration_s

    @property
    def files(self) -> list[Path]:
        if isinstance(self.recording, Photos):
            return [path for _, path in self.recording.photos]
        return [self.recording.path]

    def holds(self, t: float) -> bool:
        return not self.stretches_s or any(start <= t < end for start, end in self.stretches_s)


def find_clips(folder: Path) -> list[Clip]:
    """Return the clips, sorted by place with `elsewhere` last. Bad videos are refused here."""
    if folder.is_file():
        raise HereaboutsError(f"{folder}: is a file. Give the folder that holds your clips.")
    if (folder / ENROLMENT).exists():
        raise HereaboutsError(f"{folder}: is a home. Give the folder that holds your clips.")
    clips, stretches = _in_entries(kinds.listing(folder))
    spellings: dict[str, Clip] = {}
    for clip in clips:
        first = spellings.setdefault(name_key(clip.place), clip)
        if first.place != clip.place:
            raise HereaboutsError(
                f"{clip.recording.path}: its name clashes with {first.recording.path}. Give two "
                "places names that differ by more than case or spacing, or one place one folder."
            )
    # A label joins the place of that name, however it is spelled.
    for clip in stretches:
        clips.append(replace(clip, place=spellings.setdefault(name_key(clip.place), clip).place))
    count = len(spellings.keys() - {ELSEWHERE})
    if not count:
        raise HereaboutsError(f"{folder}: holds no clips of a place. {_LAYOUT}")
    if count > MAX_PLACES:
        raise HereaboutsError(f"{folder}: holds {count} places; the limit is {MAX_PLACES}.")
    return sorted(clips, key=lambda clip: (clip.place == ELSEWHERE, name_key(clip.place)))


def _in_entries(entries: list[Path]) -> tuple[list[Clip], list[Clip]]:
    """Return the clips that are named by their file or folder, and those named by labels."""
    entries = [path for path in entries if not _is_for_objects(path)]
    tables = {path: table for path, table in tables_beside(entries).items() if path.is_file()}
    clips: list[Clip] = []
    stretches: list[Clip] = []
    for path in entries:
        if path in tables:
            stretches += _in_walk(path, tables[path])
        elif path.is_dir():
            if not (path / ENROLMENT).exists():
                clips += _in_folder(path)
        elif kinds.is_video(path):
            clips.append(Clip(clean_name(path.stem, path), Video(path)))
        elif kinds.is_photo(path):
            log.warning("%s: is left out. Photos of a place go in a folder of its name.", path)
        elif path not in tables.values():
            log.warning("%s: is left out, as it is no video, nor the labels of one.", path)
    return clips, stretches


def _is_for_objects(path: Path) -> bool:
    return name_key(path.name) in (OBJECTS_FOLDER, f"{OBJECTS_FOLDER}.csv")


def _in_folder(folder: Path) -> list[Clip]:
    place, entries = clean_name(folder.name, folder), kinds.listing(folder)
    if name_key(place) in ("clips", "walks"):
        raise HereaboutsError(
            f"{folder}: would become one place. If it holds the clips of several, give that "
            "folder itself; if not, move or rename it."
        )
    recordings: list[Recording] = [Video(path) for path in entries if kinds.is_video(path)]
    if photos := [path for path in entries if kinds.is_photo(path)]:
        recordings.append(Photos(folder, photos))
    if not recordings:
        raise HereaboutsError(f"{folder}: holds no clips or photos. Add some, or remove it.")
    for path in entries:
        if path.is_dir():
            log.warning("%s: is left out. Move its clips up into %s.", path, folder.name)
    return [Clip(place, recording) for recording in recordings]


def _in_walk(path: Path, labels: Path) -> list[Clip]:
    video = Video(path)
    stretches: dict[str, list[tuple[float, float]]] = {}
    for segment in read_labels(labels, video.duration_s):
        if segment.place:
            span = segment.start_s, min(segment.end_s, video.duration_s)
            stretches.setdefault(segment.place, []).append(span)
    if not stretches:
        log.warning("%s: is left out, as %s labels no place in it.", path, labels.name)
    return [Clip(place, video, tuple(spans)) for place, spans in stretches.items()]
