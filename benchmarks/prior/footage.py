"""The features of a set's clips and walks, worked out once and kept in a cache."""

import csv
import pickle
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import CACHE
from benchmarks.places.homes import analyser_for, lens_of
from hereabouts.device.sources.recording import Recording, open_recording
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.enrol.analyse import RECIPE, Analyser
from hereabouts.export.labels import Segment, read_labels
from hereabouts.models.arrays import Floats, Ints
from hereabouts.models.features.warp import Warp
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Features
from hereabouts.models.places.layout import Layout
from hereabouts.models.vision.motion import Motion, MotionMeter
from hereabouts.models.vision.quality import QualityChecker
from hereabouts.models.vision.schedule import USUAL_EVERY_S
from hereabouts.models.vision.view import shrunk

_TOUR_STOPS_S = {"facing": 6, "turning": 8}
_MOVING = Path(__file__).with_name("egolife_moving.csv")  # model-labelled
_SHORTEST_LESSON_S = 3
_TILT_DEG = 15


@dataclass(frozen=True)
class Looks:
    """A recording, as often as the device looks."""

    times: Floats
    features: Features
    motions: list[Motion]
    moving: Ints  # 1 or 0, and -1 where it is not known
    labels: list[Segment]

    @property
    def elapsed_s(self) -> Floats:
        return np.diff(self.times, prepend=-1e3)


@dataclass(frozen=True)
class Footage:
    layout: Layout
    clips: dict[str, list[Features]]  # by place, the learner's views of each lesson
    walks: dict[str, Looks]
    taught: dict[str, dict[str, list[Features]]]  # the same of each walk's places
    tilted: dict[str, Looks] = field(default_factory=dict)  # its walks, pitched up and down
    strange: dict[str, Looks] = field(default_factory=dict)  # walks through other homes, by home

    @property
    def all_walks(self) -> dict[str, Looks]:
        return self.walks | self.tilted | self.strange


def footage_of(folder: Path) -> Footage:
    """Take a set of places, or a folder with one `clip.mp4` of someone who stays seated."""
    kept = CACHE / "footage" / f"{folder.name}-{RECIPE}.pickle"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(pickle.dumps(_analysed(folder)))
    return pickle.loads(kept.read_bytes())


def _analysed(folder: Path) -> Footage:
    if (folder / "clip.mp4").exists():
        recording = open_recording(folder / "clip.mp4")
        lens = Lens.from_fov(recording.size, 110)
        analyser = analyser_for(lens)
        seated = looks_at(recording, lens, analyser)
        seated.moving[1:] = 0
        return Footage(analyser.layout, {}, {"clip": seated}, {})
    analyser = analyser_for(lens := lens_of(folder))

    def views(clips: list[Clip]) -> dict[str, list[Features]]:
        return {c.place: [*analyser.learner.views(analyser.frames(c)[0], 0)] for c in clips}

    walks, taught, stretches = {}, {}, find_clips(folder / "walks")
    for path in sorted(folder.glob("walks/*.mp4")):
        walks[path.stem] = looks = looks_at(open_recording(path), lens, analyser)
        looks.moving[1:] = _moving(folder, path.stem, looks.times)[1:]
        if path.stem != "turning":
            own = [clip for clip in stretches if clip.recording.path == path]
            taught[path.stem] = views([c for c in own if c.duration_s >= _SHORTEST_LESSON_S])
    clips = views(find_clips(folder / "enroll"))
    return Footage(analyser.layout, clips, walks, taught, _tilted(folder, lens, analyser))


def _tilted(folder: Path, lens: Lens, analyser: Analyser) -> dict[str, Looks]:
    """A cap never sits the same way twice."""
    tilted, small = {}, analyser.view.lens
    for degrees, path in product((_TILT_DEG, -_TILT_DEG), sorted(folder.glob("walks/*.mp4"))):
        if path.stem != "turning":
            pitch = Warp(small, small, cv2.Rodrigues(np.radians([degrees, 0, 0]))[0])
            tilted[f"{path.stem} {degrees}"] = looks_at(open_recording(path), lens, analyser, pitch)
    return tilted


def looks_at(
    recording: Recording, lens: Lens, analyser: Analyser, warp: Warp | None = None
) -> Looks:
    meter, quality = MotionMeter(lens), QualityChecker(analyser.view)
    frames = [(f.t, shrunk(f.image, analyser.view.size)) for f in recording.frames()]
    times, smalls = [-1.0], []
    for t, small in frames:
        due = t // USUAL_EVERY_S > times[-1] // USUAL_EVERY_S
        if due and not quality.check_alone(small).blind_reason:
            times.append(t)
            smalls.append(warp(small) if warp else small)
    table = recording.path.with_suffix(".csv")
    return Looks(
        np.array(times[1:]),
        analyser.learner.features(smalls),
        list(map(meter.update, times[1:], smalls)),
        np.full(len(smalls), -1),
        read_labels(table, recording.duration_s) if table.exists() else [],
    )


def _moving(folder: Path, walk: str, times: Floats) -> Ints:
    if walk in _TOUR_STOPS_S:
        cuts = np.diff((times + 0.01) // _TOUR_STOPS_S[walk], prepend=0) > 0
        # A cut shows as a move one look later, or a little after that between bare walls.
        unsure = cuts | np.roll(cuts, 2) | np.roll(cuts, 3) | np.roll(cuts, 4)
        return np.where(unsure, -1, np.roll(cuts, 1))
    if folder.name != "egolife_house":
        return np.ones(len(times), int)  # a robot, or someone filming as they go
    moving = np.full(len(times), -1)
    for row in csv.DictReader(_MOVING.read_text().splitlines()):
        if row["walk"] == walk:
            moving[(float(row["start"]) <= times) & (times < float(row["end"]))] = row["moving"]
    return moving
