"""Gather what the object head learns from: marked frames, labelled photos and the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from hereabouts.device.sources.photos import read_photo
from hereabouts.device.sources.recording import Recording, open_recording
from hereabouts.export.objects.carry import Carrier
from hereabouts.export.objects.datasets import read_labelled_photos
from hereabouts.export.objects.frame_cache import cache_frames
from hereabouts.export.objects.marks import Mark, marks_file, read_marks
from hereabouts.export.objects.stills import capped, to_jpeg
from hereabouts.export.progress import progress
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import name_key

MAX_OBJECTS = 100
MAX_PHOTOS = 3000
_LONG_SIDE_PX = 480  # about twice the network's input, so that a view can be enlarged
_MOST_UNMARKED_FRAMES = 1500  # around marks, in all clips together
_SCENERY_CLIPS = 30
_SCENERY_FRAMES = 300

T = TypeVar("T")


@dataclass(frozen=True)
class Example:
    name: str
    box: Floats  # in the shot's pixels
    weight: float  # how far to trust it; 0 for something to be neither found nor shunned


@dataclass(frozen=True, eq=False)
class Shot:
    jpeg: bytes
    examples: list[Example] = field(default_factory=list)
    settled: frozenset[str] = frozenset()  # objects known to be nowhere but in `examples`

    @classmethod
    def of(cls, image: Image, width: int, examples: Sequence[Example], settled: set[str]) -> "Shot":
        """Shrink an image whose examples are in the pixels of a frame `width` wide."""
        small = capped(image, _LONG_SIDE_PX)
        scaled = [Example(e.name, e.box * small.shape[1] / width, e.weight) for e in examples]
        return cls(to_jpeg(small), scaled, frozenset(settled))


def gather_examples(folder: Path) -> tuple[list[str], list[Shot]]:
    """Return the objects' names, and the shots that the user marked or labelled."""
    marks, photos = read_marks(folder), read_labelled_photos(folder)
    spellings: dict[str, str] = {}
    labelled = [label.name for photo in photos for label in photo.labels if not label.difficult]
    for name in [mark.name for mark in marks if mark.box] + labelled:
        spellings.setdefault(name_key(name), name)
    for mark in marks:
        if name_key(mark.name) not in spellings:
            raise HereaboutsError(f"{mark.where}: {mark.name} has no box in any row. Draw one.")
    if len(spellings) > MAX_OBJECTS or len(photos) > MAX_PHOTOS:
        raise HereaboutsError(
            f"{folder if photos else marks_file(folder)}: holds {len(spellings)} objects and "
            f"{len(photos)} labelled photos; the limits are {MAX_OBJECTS} and {MAX_PHOTOS}."
        )

    by_clip = defaultdict(list)
    for mark in marks:
        by_clip[mark.clip].append(mark)
    shots: list[Shot] = []
    for clip in progress(by_clip, "Following marks", "clip"):
        share = _MOST_UNMARKED_FRAMES * len(by_clip[clip]) // len(marks)
        shots += _marked_shots(open_recording(folder / clip), by_clip[clip], share)
    in_photos = {spellings[name_key(name)] for name in labelled}
    for photo in photos:
        image = read_photo(photo.path)
        height, width = image.shape[:2]
        examples = [
            Example(spellings[name_key(label.name)], box, float(not label.difficult))
            for label, box in zip(photo.labels, photo.boxes((width, height)), strict=True)
            if name_key(label.name) in spellings
        ]
        shots.append(Shot.of(image, width, examples, in_photos))
    return list(spellings.values()), shots


def _marked_shots(recording: Recording, marks: Sequence[Mark], most_more: int) -> Iterator[Shot]:
    """Yield the marked frames and some more, most of them ones that a mark was carried to."""
    cached = cache_frames(recording, marks)
    carried, marked = Carrier(cached).carry(marks), defaultdict(set)
    for mark in marks:
        marked[cached.index_at(mark.t)].add(mark.name)
    more = [i for i in range(len(cached.times)) if i % (2 if i in carried else 4) == 0]
    for index in sorted({*marked, *spread(more, most_more)}):
        found, (width, _) = carried.get(index, []), cached.sizes[index]
        examples = [Example(c.name, c.box, 1 / (1 + 2 * c.away_s)) for c in found]
        settled = marked.get(index, set()) | {c.name for c in found}
        yield Shot.of(cached.image(index, _LONG_SIDE_PX), width, examples, settled)


def scenery(recordings: Sequence[Recording]) -> Iterator[Shot]:
    """Yield frames of the home, which may or may not show the objects."""
    chosen = spread(recordings, _SCENERY_CLIPS)
    each = _SCENERY_FRAMES // len(chosen)
    for recording in chosen:
        # Two a second, or fewer to cover a longer clip, but no more than a minute is decoded.
        rate = min(each / min(recording.duration_s, 60), 2) if recording.fps > 1 else None
        for frame in islice(recording.frames(rate), each):
            yield Shot.of(frame.image, frame.size[0], [], set())


def spread(items: Sequence[T], most: int) -> list[T]:
    """Return up to `most` items, evenly spaced, with the first and the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items)), dtype=int)]
