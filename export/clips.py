"""Find the places of a CLIPS folder, and the recordings of each."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from hereabouts.device.sources import kinds
from hereabouts.device.sources.recording import Photos, Recording, Video
from hereabouts.export.home import ENROLMENT
from hereabouts.export.labels import read_labels, recording_name, tables_beside
from hereabouts.models.bundle import MAX_PLACES
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import clean_name, folded, name_key

OBJECTS_FOLDER = "objects"  # footage for marks only
_COLLECTIONS = ("clips", "walks")  # folders that hold the footage of several places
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
            return [path for t, path in self.recording.photos if self.holds(t)]
        return [self.recording.path]

    def holds(self, t: float) -> bool:
        return not self.stretches_s or any(start <= t < end for start, end in self.stretches_s)


def find_clips(folder: Path) -> list[Clip]:
    """Return the clips, sorted by place with `elsewhere` last. Bad videos are refused here."""
    if folder.is_file():
        raise HereaboutsError(f"{folder}: is a file. Give the folder that holds your clips.")
    if (folder / ENROLMENT).exists():
        raise HereaboutsError(f"{folder}: is a home. Give the folder that holds your clips.")
    found = _in_entries([path for path in kinds.listing(folder) if not is_for_objects(path)])
    clips = [clip for clip in found if not clip.stretches_s]
    spellings: dict[str, Clip] = {}
    for clip in clips:
        first = spellings.setdefault(name_key(clip.place), clip)
        if first.place != clip.place:
            raise HereaboutsError(
                f"{clip.recording.path}: its name clashes with {first.recording.path}. Give two "
                "places names that differ by more than case, spaces, _ or -, or one place one "
                "folder."
            )
    # A label joins the place of that name, however it is spelled.
    for clip in (clip for clip in found if clip.stretches_s):
        clips.append(replace(clip, place=spellings.setdefault(name_key(clip.place), clip).place))
    count = len(spellings.keys() - {ELSEWHERE})
    if not count:
        raise HereaboutsError(f"{folder}: holds no clips of a place. {_LAYOUT}")
    if count > MAX_PLACES:
        raise HereaboutsError(f"{folder}: holds {count} places; the limit is {MAX_PLACES}.")
    return sorted(clips, key=lambda clip: (clip.place == ELSEWHERE, folded(clip.place)))


def is_for_objects(path: Path) -> bool:
    """Tell whether an entry of the clips' folder serves objects only, and so makes no place."""
    return folded(path.name) in (OBJECTS_FOLDER, f"{OBJECTS_FOLDER}.csv")


def own_place(folder: Path, recording: Path) -> str:
    """Return the place that all of a recording under `folder` is, unless it has labels."""
    named = recording.parent != folder and folded(recording.parent.name) not in _COLLECTIONS
    return recording_name(recording.parent if named else recording)


def _in_entries(entries: list[Path]) -> list[Clip]:
    tables, clips = tables_beside(entries), []
    for path in entries:
        if path.is_dir():
            if not (path / ENROLMENT).exists():
                clips += _in_folder(path, tables.get(path))
            elif any(kinds.is_video(each) or kinds.is_photo(each) for each in kinds.listing(path)):
                log.warning("%s: is left out, as it is a home. Move its clips out of it.", path)
        elif kinds.is_video(path):
            clips += _in_recording(Video(path), path, tables.get(path))
        elif kinds.is_photo(path):
            log.warning("%s: is left out. Photos of a place go in a folder of its name.", path)
        elif path not in tables.values():
            log.warning("%s: is left out, as it is no video, nor the labels of one.", path)
    return clips


def _in_folder(folder: Path, table: Path | None) -> list[Clip]:
    entries = kinds.listing(folder)
    if folded(folder.name) in _COLLECTIONS:
        raise HereaboutsError(
            f"{folder}: would become one place. If it holds the clips of several, give that "
            "folder itself; if not, move or rename it."
        )
    tables, videos = tables_beside(entries), [path for path in entries if kinds.is_video(path)]
    if table and videos:
        raise HereaboutsError(
            f"{table}: cannot label a folder of videos. Put it beside the one that it labels, "
            f"under that name, such as {videos[0].with_suffix('.csv')}."
        )
    clips = [c for path in videos for c in _in_recording(Video(path), folder, tables.get(path))]
    if photos := [path for path in entries if kinds.is_photo(path)]:
        clips += _in_recording(Photos(folder, photos), folder, table)
    if not clips:
        raise HereaboutsError(f"{folder}: holds no clips or photos. Add some, or remove it.")
    for path in entries:
        if path.is_dir():
            log.warning("%s: is left out. Move its clips up into %s.", path, folder.name)
        elif path.suffix.lower() == ".csv" and path not in tables.values():
            log.warning("%s: is left out, as no video beside it has its name.", path)
    return clips


def _in_recording(recording: Recording, entry: Path, table: Path | None) -> list[Clip]:
    """Return its labelled stretches by place, or else all of it, as the place `entry` names."""
    own = recording_name(entry)
    spellings = {name_key(own): own}
    stretches: dict[str, list[tuple[float, float]]] = {}
    for segment in read_labels(table, recording.duration_s) if table else []:
        if segment.place:
            place = clean_name(spellings.setdefault(name_key(segment.place), segment.place), entry)
            span = segment.start_s, min(segment.end_s, recording.duration_s)
            stretches.setdefault(place, []).append(span)
    if stretches:
        clips = [Clip(place, recording, tuple(spans)) for place, spans in stretches.items()]
        if empty := [clip.place for clip in clips if not clip.files]:
            raise HereaboutsError(
                f"{table}: its stretches of {empty[0]} hold no photo. Label a longer one."
            )
        return clips
    if table:
        log.warning("%s: labels no place, so all of %s counts as %s.", table, recording.path, own)
    return [Clip(clean_name(own, entry), recording)]
