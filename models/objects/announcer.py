"""Keep each tracked object's history, and announce those that are about to be used."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.events import NextObjectEvent
from hereabouts.models.lens import Lens
from hereabouts.models.objects.approach import (
    GROWTH,
    GROWTH_S,
    Latch,
    is_approach,
    is_carried,
    is_chosen,
)
from hereabouts.models.objects.boxes import to_corner
from hereabouts.models.objects.descriptor import describe
from hereabouts.models.objects.looming import growth_between
from hereabouts.models.objects.predictor import Predictor
from hereabouts.models.objects.tracker import MAX_TRACKS, Track, boxes_of
from hereabouts.models.objects.views import LAGS, MAX_STEP_S, histories_at, views_of

_REVIEW_S = 0.19  # five times a second, whatever the frame rate above that
_SURE_FOR_S = 1.5


class _Look(NamedTuple):
    t: float
    score: float
    sides: tuple[float, float]  # of the box, in pixels
    box: Floats
    sketch: Image


@dataclass(eq=False)
class _Thing:
    """An object across its tracks: one that comes back into view has its past."""

    kind: int
    lens: Lens
    past: deque[tuple[float, Floats]] = field(default_factory=deque)  # times and boxes
    recent: deque[_Look] = field(default_factory=deque)

    def add(self, t: float, track: Track, sketch: Image) -> None:
        left, top, right, bottom = track.box.tolist()
        self.past.append((t, track.box))
        self.recent.append(_Look(t, track.score, (right - left, bottom - top), track.box, sketch))
        while t - self.past[0][0] > LAGS + MAX_STEP_S:
            self.past.popleft()
        while t - self.recent[0].t > GROWTH_S:
            self.recent.popleft()

    def may_be_nearing(self, sure_score: float) -> bool:
        """Tell whether it is surely the object and, at next to no cost, whether it has grown."""
        now, sides = self.recent[-1], zip(*(look.sides for look in self.recent), strict=True)
        return (
            any(side[-1] >= GROWTH * min(side) for side in sides)
            and fmean(x.score for x in self.recent if now.t - x.t < _SURE_FOR_S) >= sure_score
        )

    def has_loomed(self) -> bool:
        now = self.recent[-1]
        scale = now.sketch.shape[1] / self.lens.image_size[0]
        return any(
            growth_between(then.sketch, then.box * scale, now.sketch, now.box * scale) >= GROWTH
            for then in (self._look_at(now.t - ago_s) for ago_s in (1, 2, GROWTH_S))
        )

    def _look_at(self, t: float) -> _Look:
        return min(self.recent, key=lambda look: abs(look.t - t))

    def history(self) -> Floats:
        times, boxes = map(np.array, zip(*self.past, strict=True))
        return histories_at(times, views_of(boxes, self.lens), times[-1])


class Announcer:
    def __init__(
        self, lens: Lens, names: Sequence[str], predictor: Predictor, sure_score: float
    ) -> None:
        self._lens, self._names, self._predictor = lens, names, predictor
        self._sure_score = sure_score
        self._things: dict[int, _Thing] = {}  # by the number of their latest track
        self._in_view: list[int] = []
        self._reviewed_s = -np.inf
        self._latches: dict[int, Latch] = {}  # by kind: two boxes on one thing are one approach
        # The head's pose at each review, for as long as its turns have been known without a break.
        self._pose = np.eye(3)
        self._poses: list[tuple[float, Floats]] = []

    def turn(self, after_from_before: Floats | None) -> None:
        if after_from_before is None:
            self._poses.clear()
        else:
            self._pose = after_from_before @ self._pose

    def review(self, t: float, tracks: list[Track], sketch: Image) -> list[NextObjectEvent]:
        """Note the tracks in a small grey copy of the frame; return the new approaches."""
        if not tracks:
            self._in_view = []
        if not tracks or t - self._reviewed_s < _REVIEW_S:
            return []
        self._reviewed_s, self._in_view = t, [track.number for track in tracks]
        self._poses = [(s, pose) for s, pose in self._poses if t - s < LAGS] + [(t, self._pose)]
        things = [self._thing_of(track) for track in tracks]
        for thing, track in zip(things, tracks, strict=True):
            thing.add(t, track, sketch)
        for kind, latch in list(self._latches.items()):
            alike = [track for track in tracks if track.kind == kind]
            if alike and not latch.holds(t, views_of(boxes_of(alike), self._lens)):
                del self._latches[kind]
                # To the predictor, a thing that was lately near is still in use.
                for thing in self._things.values():
                    if thing.kind == kind:
                        thing.past = deque([thing.past[-1]])
        nearing = [row for row, thing in enumerate(things) if self._is_nearing(thing, t)]
        if not nearing:
            return []
        histories, next_scores, due = self._score(things)
        chosen, events = is_chosen(histories, next_scores, due), []
        for row in sorted(nearing, key=lambda row: -next_scores[row]):
            kind = things[row].kind
            if chosen[row] and kind not in self._latches:
                self._latches[kind] = Latch(t, t)
                box = to_corner(tracks[row].box, self._lens.image_size)
                score = round(float(due[row]), 3)
                events.append(NextObjectEvent(round(t, 3), self._names[kind], score, box))
        return events

    def scores(self) -> dict[int, float]:
        """Return the predictor's score for each track of the last review, by its number."""
        if not self._in_view:
            return {}
        _, scores, _ = self._score([self._things[number] for number in self._in_view])
        return dict(zip(self._in_view, scores.tolist(), strict=True))

    def _is_nearing(self, thing: _Thing, t: float) -> bool:
        """Apply the tests of an approach, from the cheapest to the dearest."""
        return bool(
            thing.kind not in self._latches
            and thing.may_be_nearing(self._sure_score)
            and is_approach((history := thing.history())[None])[0]
            and not is_carried(history, self._turns(t))
            and thing.has_loomed()
        )

    def _score(self, things: list[_Thing]) -> tuple[Floats, Floats, Floats]:
        histories = np.array([thing.history() for thing in things])
        names = [self._names[thing.kind] for thing in things]
        return histories, *self._predictor.scores(describe(histories), names)

    def _turns(self, t: float) -> Floats:
        """Return the (GROWTH_S, 3, 3) turns of each second, latest first; NaN if unknown."""
        times = np.array([s for s, _ in self._poses])
        wanted = t - np.arange(GROWTH_S + 1)
        nearest = np.abs(times - wanted[:, None]).argmin(axis=1)
        poses = np.array([self._poses[index][1] for index in nearest])
        poses[np.abs(times[nearest] - wanted) > _REVIEW_S] = np.nan
        return poses[:-1] @ poses[1:].transpose(0, 2, 1)

    def _thing_of(self, track: Track) -> _Thing:
        if track.number not in self._things:
            lost = {n: thing for n, thing in self._things.items() if n not in self._in_view}
            by_age = sorted(lost, key=lambda number: lost[number].recent[-1].t)
            for number in by_age[:-MAX_TRACKS]:
                del self._things[number]
            alike = [n for n in by_age[-MAX_TRACKS:] if lost[n].kind == track.kind]
            self._things[track.number] = (
                self._things.pop(alike[-1]) if alike else _Thing(track.kind, self._lens)
            )
        return self._things[track.number]
