"""Find the places of a CLIPS folder, and the recordings of each."""

import logging
from dataclasses import dataclass
from pathlib import Path

from hereabouts.device.sources import kinds
from hereabouts.device.sources.recording import Photos, Recording, Video
from hereabouts.export.home import ENROLMENT
from hereabouts.export.labels import read_labels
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
    entries = kinds.listing(folder)
    labels = {path.stem: path for path in entries if path.suffix.lower() == ".csv"}
    labels.pop(OBJECTS_FOLDER, None)
    clips: list[Clip] = []
    walks: list[Clip] = []
    for path in entries:
        if path.is_dir():
            if name_key(path.name) != OBJECTS_FOLDER and not (path / ENROLMENT).exists():
                clips += _in_folder(path)
        elif kinds.is_video(path) and path.stem in labels:
            walks += _in_walk(path, labels[path.stem])
        elif kinds.is_video(path):
            clips.append(Clip(clean_name(path.stem, path), Video(path)))
        elif kinds.is_photo(path):
            log.warning("%s: is left out. Photos of a place go in a folder of its name.", path)
        elif path.name.lower() != "objects.csv":
            log.warning("%s: is left out, as it is no video.", path)
    spellings: dict[str, Clip] = {}
    for clip in clips:
        first = spellings.setdefault(name_key(clip.place), clip)
        if first.place != clip.place:
            raise HereaboutsError(
                f"{clip.recording.path}: its name clashes with {first.recording.path}. Give two "
                "places names that differ by more than case or spacing, or one place one folder."
            )
    for walk in walks:
        place = spellings.setdefault(name_key(walk.place), walk).place
        clips.append(Clip(place, walk.recording, walk.stretches_s))
    count = len(spellings.keys() - {ELSEWHERE})
    if not count:
        raise HereaboutsError(f"{folder}: holds no clips of a place. {_LAYOUT}")
    if count > MAX_PLACES:
        raise HereaboutsError(f"{folder}: holds {count} places; the limit is {MAX_PLACES}.")
    return sorted(clips, key=lambda clip: (clip.place == ELSEWHERE, name_key(clip.place)))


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
    return [Clip(place, video, tuple(spans)) for place, spans in stretches.items()]
