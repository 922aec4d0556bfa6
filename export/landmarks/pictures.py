"""Tell pictured people from real ones in enrolment clips, and remember only the pictures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hereabouts.device.sources.frame import Frame
from hereabouts.export.landmarks.bases import shipped_descriptors
from hereabouts.export.landmarks.views import Shot, fit_landmarks, follow, mutual_matches, thinned
from hereabouts.models.arrays import Bools, Floats, Image, Ints
from hereabouts.models.landmarks.atlas import MAX_LANDMARKS, Eye, FramePoints
from hereabouts.models.landmarks.geometry import verify
from hereabouts.models.lens import Lens
from hereabouts.models.objects.boxes import around, centres, midpoints, overlaps, sizes, through
from hereabouts.models.people import people_among
from hereabouts.models.people.pictures import (
    CLOSE_UP,
    POINTS,
    Pictures,
    close_up,
    fixed_in_place,
    within,
)

FindPeople = Callable[[Image], tuple[Floats, Floats]]  # a frame's person boxes and scores

_STILL_S = 1.0
_PEOPLE_PER_FRAME = 8
_SCENE_POINTS, _STRANGERS = 300, 600
_HALO = 0.3  # of a box's longer side
_ELSEWHERE_BELOW, _SAME_BOX_ABOVE = 0.1, 0.5  # overlaps
_NEARBY_POINTS, _MIN_SETTING = 12, 6


@dataclass(frozen=True)
class _Figure:
    """The close-up of one box."""

    frame: int
    box: Floats
    shot: Shot
    inner: Floats  # the box in the close-up

    @classmethod
    def at(
        cls, eye: Eye, lens: Lens, frames: Sequence[Frame], frame: int, box: Floats
    ) -> "_Figure":
        view, inner = close_up(lens, frames[frame].image, box)
        return cls(frame, box, Shot.take(eye, view, POINTS), inner)

    @property
    def on_person(self) -> Bools:
        return within(self.shot.seen.points, self.inner)

    def shared_with(self, other: "_Figure") -> Bools:
        """Return `on_person` for the points that another close-up shows in the same arrangement."""
        ours, theirs = mutual_matches(self.shot.seen, other.shot.seen)
        agreeing = verify(self.shot.seen.spots[ours], other.shot.seen.spots[theirs])
        return self.on_person[ours[agreeing]]

    def faceless(self) -> Ints:
        """Return the points that are not where a head would be."""
        width, height = sizes(self.inner)
        head = np.array([0.6 * width, min(0.5 * height, 0.7 * width)])
        middle = np.array([centres(self.inner)[0], self.inner[1] + head[1] / 2])
        return np.flatnonzero(~within(self.shot.seen.points, around(middle, head)))


def learn_pictures(
    lens: Lens, clips: Iterable[Sequence[Frame]], find_people: FindPeople
) -> Pictures | None:
    """Remember the people who never move, from a dozen or so frames of each clip; None if none."""
    describe = shipped_descriptors()
    wide, close = Eye(lens, describe), Eye(CLOSE_UP, describe)
    pictured: list[_Figure] = []
    scenery = []
    for clip in clips:
        size = clip[0].size  # photos may be of several
        frames = [f if f.size == size else Frame(f.t, cv2.resize(f.image, size)) for f in clip]
        seen_in = [wide.look(frame.image, _SCENE_POINTS) for frame in frames]
        scenery += [seen.descriptors[::5] for seen in seen_in]
        pictured += _pictured(lens.resized(size), frames, seen_in, close, find_people)
    if not pictured:
        return None
    strangers = np.random.default_rng(0).permutation(np.concatenate(scenery))[:_STRANGERS]
    kept = thinned(pictured, MAX_LANDMARKS // POINTS)
    shots, chosen = [figure.shot for figure in kept], [figure.faceless() for figure in kept]
    landmarks = fit_landmarks(close, shots, chosen, [()] * len(shots), strangers)
    on_person = [figure.on_person[rows] for figure, rows in zip(kept, chosen, strict=True)]
    return Pictures(describe, landmarks, np.concatenate(on_person))


def _pictured(
    lens: Lens, frames: Sequence[Frame], seen_in: Sequence[FramePoints], eye: Eye, find: FindPeople
) -> list[_Figure]:
    """A picture keeps its place in its setting for a second, and is never seen to have left it."""
    boxes = [people_among(lens, frame.size, *find(frame.image)) for frame in frames]
    figures = [
        _Figure.at(eye, lens, frames, index, box)
        for index, own in enumerate(boxes)
        for box in own[:_PEOPLE_PER_FRAME]
    ]

    scenery = [_scenery(lens, *pair) for pair in zip(seen_in, boxes, strict=True)]
    followed = cache(lambda first, second: follow(scenery[first], scenery[second]))

    def is_picture(figure: _Figure) -> bool:
        stayed, first = False, figure.frame
        for index in set(range(len(frames))) - {first}:
            box = _same_spot(
                lens, figure.box, scenery[first], scenery[index], followed(first, index)
            )
            if box is None:
                continue
            if overlaps(box, boxes[index]).max(initial=0) < _ELSEWHERE_BELOW:
                # Nobody is found there; but a detector may have missed the picture.
                shared = figure.shared_with(_Figure.at(eye, lens, frames, index, box))
                if (~shared).sum() >= _MIN_SETTING and shared.sum() <= 1:
                    return False
            stayed = stayed or any(
                other.frame == index
                and abs(frames[index].t - frames[first].t) >= _STILL_S - 1e-6
                and overlaps(box, other.box) > _SAME_BOX_ABOVE
                and fixed_in_place(figure.shared_with(other))
                for other in figures
            )
        return stayed

    return list(filter(is_picture, figures))


def _scenery(lens: Lens, seen: FramePoints, boxes: Floats) -> FramePoints:
    """Return the points clear of people. Those just off someone's outline move with them too."""
    pixels, clear = lens.pixels(seen.spots.rays), np.ones(len(seen.points), bool)
    for box in boxes:
        clear &= ~within(pixels, around(centres(box), sizes(box) + _HALO * sizes(box).max()))
    return FramePoints(seen.points[clear], seen.spots[clear], seen.descriptors[clear])


def _same_spot(
    lens: Lens, box: Floats, first: FramePoints, second: FramePoints, partners: Ints
) -> Floats | None:
    """Return where a box's spot lies in another frame, if that frame shows all of it."""
    rows = np.flatnonzero(partners >= 0)
    if len(rows) < _MIN_SETTING:
        return None
    rows = rows[np.argsort(-first.spots.rays[rows] @ lens.rays(centres(box)))[:_NEARBY_POINTS]]
    before, after = first.spots.rays[rows], second.spots.rays[partners[rows]]
    carry = np.linalg.lstsq(before, after, rcond=None)[0]
    moved = lens.pixels(lens.rays(midpoints(box)) @ carry)
    box = through(moved)
    return box if lens.sees(moved).all() and sizes(box).min() > 1 else None
