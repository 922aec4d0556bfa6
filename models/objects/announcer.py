"""Keep each tracked object's history, and announce those that are about to be used."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hereabouts.models.arrays import Floats, Image
from hereabouts.models.events import NextObjectEvent
from hereabouts.models.lens import Lens
from hereabouts.models.objects.approach import GROWTH, GROWTH_S, Latch, is_approach, is_carried
from hereabouts.models.objects.boxes import to_corner
from hereabouts.models.objects.descriptor import describe
from hereabouts.models.objects.looming import growth_between
from hereabouts.models.objects.predictor import Predictor
from hereabouts.models.objects.tracker import MAX_TRACKS, Track, boxes_of
from hereabouts.models.objects.views import LAGS, MAX_STEP_S, histories_at, views_of

_REVIEW_S = 0.19  # five times a second, whatever the frame rate above that
_SURE_FOR_S = 1.5
_QUIET_S = 3.0  # between events for one name: two boxes on one thing are still one approach


class _Look(NamedTuple):
    t: float
    score: float
    sketch: Image
    box: Floats  # in the sketch


@dataclass(eq=False)
class _Thing:
    """An object across its tracks: one that comes back into view has its past, and its latch."""

    kind: int
    times: list[float] = field(default_factory=list)
    views: list[Floats] = field(default_factory=list)
    sides: list[tuple[float, float]] = field(default_factory=list)
    looks: deque[_Look] = field(default_factory=deque)  # of the last few seconds
    latch: Latch = field(default_factory=Latch)

    def add(self, look: _Look, view: Floats) -> None:
        t = look.t
        self.looks.append(look)
        while t - self.looks[0].t > GROWTH_S:
            self.looks.popleft()
        stale = bisect_left(self.times, t - LAGS - MAX_STEP_S)
        del self.times[:stale], self.views[:stale], self.sides[:stale]
        left, top, right, bottom = view[:4].tolist()
        self.times.append(t)
        self.views.append(view)
        self.sides.append((right - left, bottom - top))
        self.latch.see(t, view)

    def may_be_nearing(self) -> bool:
        """Rule out, at next to no cost, most of what `is_approach` would."""
        recent = self.sides[bisect_left(self.times, self.times[-1] - GROWTH_S - MAX_STEP_S) :]
        return not self.latch.closed and any(
            sides[-1] >= GROWTH * min(sides) for sides in zip(*recent, strict=True)
        )

    def sureness(self) -> float:
        return fmean(look.score for look in self.looks if self.times[-1] - look.t < _SURE_FOR_S)

    def has_loomed(self) -> bool:
        now = self.looks[-1]
        earlier = self.looks[len(self.looks) // 2], self.looks[0]
        return any(growth_between(e.sketch, e.box, now.sketch, now.box) >= GROWTH for e in earlier)

    def history(self) -> Floats:
        return histories_at(np.array(self.times), np.array(self.views), self.times[-1])


class Announcer:
    def __init__(
        self, lens: Lens, names: Sequence[str], predictor: Predictor, sure_score: float
    ) -> None:
        self._lens, self._names, self._predictor = lens, names, predictor
        self._sure_score = sure_score
        self._things: dict[int, _Thing] = {}  # by the number of their latest track
        self._in_view: list[int] = []
        self._reviewed_s = -np.inf
        self._announced_s: dict[int, float] = {}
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
        boxes, scale = boxes_of(tracks), sketch.shape[1] / self._lens.image_size[0]
        for thing, track, view in zip(things, tracks, views_of(boxes, self._lens), strict=True):
            thing.add(_Look(t, track.score, sketch, track.box * scale), view)

        # The tests run from the cheapest to the dearest.
        rows = [
            row
            for row, thing in enumerate(things)
            if thing.may_be_nearing() and thing.sureness() >= self._sure_score
        ]
        if not rows:
            return []
        histories = np.array([things[row].history() for row in rows])
        rows = [
            row
            for row, history, near in zip(rows, histories, is_approach(histories), strict=True)
            if near and not is_carried(history, self._turns(t)) and things[row].has_loomed()
        ]
        if not rows:
            return []
        scores, in_use = self._score(things)
        events = []
        for row in sorted(rows, key=lambda row: -scores[row]):
            thing, score = things[row], float(scores[row])
            fires = thing.latch.fires(t, thing.views[-1], score, in_use[row])
            if fires and t - self._announced_s.get(thing.kind, -np.inf) >= _QUIET_S:
                self._announced_s[thing.kind] = t
                box = to_corner(tracks[row].box.clip(0, self._lens.image_size * 2))
                events.append(
                    NextObjectEvent(round(t, 3), self._names[thing.kind], round(score, 3), box)
                )
        return events

    def scores(self) -> dict[int, float]:
        """Return the predictor's score for each track of the last review, by its number."""
        if not self._in_view:
            return {}
        scores, _ = self._score([self._things[number] for number in self._in_view])
        return dict(zip(self._in_view, scores.tolist(), strict=True))

    def _score(self, things: list[_Thing]) -> tuple[Floats, Floats]:
        described = describe(np.array([thing.history() for thing in things]))
        return self._predictor.scores(described, [self._names[thing.kind] for thing in things])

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
            by_age = sorted(lost, key=lambda number: lost[number].times[-1])
            for number in by_age[:-MAX_TRACKS]:
                del self._things[number]
            alike = [n for n in by_age[-MAX_TRACKS:] if lost[n].kind == track.kind]
            self._things[track.number] = (
                self._things.pop(alike[-1]) if alike else _Thing(track.kind)
            )
        return self._things[track.number]
