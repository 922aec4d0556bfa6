"""Play labelled walks through a bundle, exactly as `run` would."""

import logging
from dataclasses import replace
from pathlib import Path

from hereabouts.device.sources import kinds
from hereabouts.device.sources.recording import Recording
from hereabouts.export.evaluate.scores import Walk
from hereabouts.export.evaluate.segment import open_for, shown_frames
from hereabouts.export.labels import Segment, read_labels, segments_of
from hereabouts.export.progress import on_all_cores
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE, PlaceEvent
from hereabouts.models.names import name_key
from hereabouts.models.recogniser import Recogniser

log = logging.getLogger(__name__)


def play_walks(bundle: Bundle, folder: Path, fps: float = 10) -> list[Walk]:
    """Return each NAME.mp4 or photo folder that has a NAME.csv, with the live answers to it."""
    if not fps > 0:
        raise HereaboutsError(f"A rate of {fps} frames a second is impossible. Give one above 0.")
    labelled = labelled_recordings(bundle, folder)
    answers = on_all_cores(lambda pair: live_answers(bundle, pair[0], fps), labelled, "Walks")
    return [
        Walk(recording.path, labels, said)
        for (recording, labels), said in zip(labelled, answers, strict=True)
    ]


def live_answers(bundle: Bundle, recording: Recording, fps: float) -> list[Segment]:
    recogniser = Recogniser(bundle)
    changes = [
        (event.t, event.place)
        for frame in shown_frames(recording, fps)
        for event in recogniser.see(frame.t, frame.image)
        if isinstance(event, PlaceEvent)
    ]
    return segments_of(changes, recording.duration_s)


def labelled_recordings(bundle: Bundle, folder: Path) -> list[tuple[Recording, list[Segment]]]:
    """Open the walks and read their labels. A label that is not enrolled counts as elsewhere."""
    if not folder.is_dir():
        raise HereaboutsError(f"{folder}: is not a folder. Give one with NAME.mp4 and NAME.csv.")
    entries = kinds.listing(folder)
    tables = {name_key(path.stem): path for path in entries if path.suffix.lower() == ".csv"}
    places = {name_key(place): place for place in (*bundle.manifest.places, ELSEWHERE)}
    found, used = [], set()
    for path in entries:
        table = tables.get(name_key(path.name if path.is_dir() else path.stem))
        if table and (path.is_dir() or kinds.is_video(path)):
            recording = open_for(bundle, path)
            labels = read_labels(table, recording.duration_s)
            for name in sorted(
                {s.place for s in labels if s.place and name_key(s.place) not in places}
            ):
                log.warning("%s: %r is not enrolled, so it counts as elsewhere.", table, name)
            known = [
                replace(s, place=s.place and places.get(name_key(s.place), ELSEWHERE))
                for s in labels
            ]
            found.append((recording, known))
            used.add(table)
        elif kinds.is_video(path):
            log.warning("%s: is left out, as there is no %s.csv beside it.", path, path.stem)
    for table in tables.values():
        if table not in used:
            log.warning("%s: is left out, as no video has its name.", table)
    if not found:
        raise HereaboutsError(
            f"{folder}: holds no labelled walk. Put NAME.mp4 there with NAME.csv, whose columns "
            "are start,end,place. `hereabouts mark` can write it."
        )
    return found
