"""One self-contained page that shows where a bundle goes wrong, and how to mend it."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import cv2
import jinja2

from hereabouts.device.outputs import SIGNATURE, write_outputs
from hereabouts.device.sources.recording import open_recording
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.evaluate.scores import STEP_S, Stretch, Walk, confusion, score
from hereabouts.export.evaluate.summary import (
    figure_rows,
    lesson_for,
    what_to_record,
    worst_mistakes,
)
from hereabouts.export.evaluate.timeline import picture_of, timeline_figure
from hereabouts.export.home import ENROLMENT, clips_of, read_home
from hereabouts.export.labels import clock
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.places.stage import PlaceStage
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.view import shrunk

_MISTAKES_SHOWN = 8
_VIEWS_COMPARED = 40  # of each clip


@dataclass(frozen=True)
class _Mistake:
    stretch: Stretch
    seen: str
    taken_for: str | None  # the nearest enrolled view of the answer
    wanted: str | None  # and of the label


def enrolled_clips(bundle_file: Path, bundle: Bundle) -> list[Clip]:
    """Return the clips of the bundle's home, if that lies beside it or in the working folder.

    A bundle names no path itself, since it may be a stranger's.
    """
    for folder in (bundle_file.parent, Path()):
        for enrolment in (*folder.glob(ENROLMENT), *sorted(folder.glob(f"*/{ENROLMENT}"))):
            with suppress(HereaboutsError):
                home = read_home(enrolment.parent)
                if home.manifest.places == bundle.manifest.places:
                    return find_clips(clips_of(enrolment.parent, home))
    return []


def write_report(
    path: Path, title: str, bundle: Bundle, walks: Sequence[Walk], clips: Sequence[Clip]
) -> None:
    """The page holds frames of the walks and of `clips`, which may be empty."""
    places, counts = bundle.manifest.places, confusion(walks)
    worst, gallery = worst_mistakes(walks, places)[:_MISTAKES_SHOWN], _Gallery(bundle, clips)
    occurring = {name for pair in counts for name in pair}
    names = [name for name in (*places, ELSEWHERE, None) if name in occurring]
    totals = {label: sum(counts[label, answer] for answer in names) for label in names if label}
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        title=title,
        figures=figure_rows(score(walks)),
        advice=what_to_record(counts),
        timelines=[(walk, _timeline(walk, places)) for walk in walks],
        names=names,
        totals={label: total for label, total in totals.items() if total},
        counts=counts,
        mistakes=[gallery.mistake(*pair) for pair in zip(worst, _middles(worst), strict=True)],
        has_clips=bool(clips),
        clock=clock,
        lesson_for=lesson_for,
        step_s=STEP_S,
    )
    write_outputs({path: f"{page}\n<!-- {SIGNATURE} -->\n".encode()})


class _Gallery:
    def __init__(self, bundle: Bundle, clips: Sequence[Clip]) -> None:
        self._backbone = Backbone.from_bundle(bundle)
        self._places = PlaceStage(bundle, self._backbone)
        self._lens, self._clips = bundle.manifest.lens, clips
        self._views: dict[str | None, list[tuple[Image, Floats]]] = {}

    def mistake(self, stretch: Stretch, image: Image) -> _Mistake:
        small = shrunk(image, self._backbone.view.size)
        nearest = (self._nearest(small, place) for place in (stretch.answer, stretch.label))
        return _Mistake(stretch, self._picture(small), *nearest)

    def _nearest(self, small: Image, place: str | None) -> str | None:
        if place not in self._views:
            self._views[place] = [
                (view, self._cells(view))
                for clip in self._clips
                if clip.place == place
                for frame in spread_frames(clip, self._lens, 3, _VIEWS_COMPARED)
                for view in [shrunk(frame.image, self._backbone.view.size)]
            ]
        cells = self._cells(small)

        def distance(view: tuple[Image, Floats]) -> float:
            return 1 - float((cells @ view[1].T).max(1).mean())

        views = self._views[place]
        return self._picture(min(views, key=distance)[0]) if views else None

    def _cells(self, small: Image) -> Floats:
        return self._places.scorer(self._places.extract(self._backbone(small))).seen.cells

    def _picture(self, small: Image) -> str:
        """Show a frame as the network got it, but in its own shape."""
        width, height = self._lens.image_size
        view = self._backbone.view
        image = cv2.copyTo(view.exposed(small), view.mask)
        image = cv2.resize(image, (image.shape[1], round(image.shape[1] * height / width)))
        return _data_url("jpeg", cv2.imencode(".jpg", image)[1].tobytes())


def _middles(wanted: Sequence[Stretch]) -> list[Image]:
    """Return the frame in the middle of each stretch, decoding each walk once."""
    due: dict[Path, dict[int, float]] = defaultdict(dict)
    for index, stretch in enumerate(wanted):
        due[stretch.walk.path][index] = stretch.start_s + stretch.samples * STEP_S / 2
    images: dict[int, Image] = {}
    for path, times in due.items():
        for frame in open_recording(path).frames(5):
            if frame.t > max(times.values()):
                break
            images |= {index: frame.image for index, t in times.items() if frame.t <= t}
    return [images[index] for index in range(len(wanted))]


def _timeline(walk: Walk, places: Sequence[str]) -> str:
    figure = timeline_figure({"truth": walk.labels, "answer": walk.answers}, places)
    return _data_url("svg+xml", picture_of(figure, "svg"))


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
