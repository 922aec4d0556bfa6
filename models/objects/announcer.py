"""Keep each tracked object's history, and announce those that are about to be used."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hereabouts.models.arrays import Floats, Image, Ints
from hereabouts.models.events import NextObjectEvent
from hereabouts.models.lens import Lens
from hereabouts.models.objects.angles import LAGS, MAX_STEP_S, angles_of, histories_at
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

_REVIEW_S = 0.19  # five times a second, whatever the frame rate above that
_SURE_FOR_S = 1.5  # the detector's score is averaged over this long
_KEPT_S = LAGS + MAX_STEP_S


class _Look(NamedTuple):
    t: float
    score: float
    sides_px: tuple[float, float]
    box: Floats
    sketch: Image  # a small grey copy of the frame


class _Thing:
    """An object across its tracks: one that comes back into view has its past."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.past = np.empty((0, 7))  # rows of a time and its angles
        self.recent: deque[_Look] = deque()

    def add(self, t: float, track: Track, angles: Floats, sketch: Image) -> None:
        kept = self.past[self.past[:, 0].searchsorted(t - _KEPT_S) :]
        self.past = np.concatenate([kept, [[t, *angles.tolist()]]])
        left, top, right, bottom = track.box.tolist()
        self.recent.append(_Look(t, track.score, (right - left, bottom - top), track.box, sketch))
        while t - self.recent[0].t > GROWTH_S:
            self.recent.popleft()

    def may_be_nearing(self, sure_score: float) -> bool:
        """Tell, at next to no cost, whether its box has grown and it is surely the object."""
        now = self.recent[-1]
        widths, heights = zip(*(look.sides_px for look in self.recent), strict=True)
        grown = widths[-1] >= GROWTH * min(widths) or heights[-1] >= GROWTH * min(heights)
        scores = (look.score for look in self.recent if now.t - look.t < _SURE_FOR_S)
        return grown and fmean(scores) >= sure_score

    def has_loomed(self, frame_width_px: int) -> bool:
        """Tell whether its pixels have grown too."""
        now = self.recent[-1]
        scale = now.sketch.shape[1] / frame_width_px
        return any(
            growth_between(then.sketch, then.box * scale, now.sketch, now.box * scale) >= GROWTH
            for then in (self._look_at(now.t - ago_s) for ago_s in (1, 2, GROWTH_S))
        )

    def _look_at(self, t: float) -> _Look:
        return min(self.recent, key=lambda look: abs(look.t - t))


class Announcer:
    def __init__(
        self, lens: Lens, names: Sequence[str], predictor: Predictor, sure_scores: Sequence[float]
    ) -> None:
        self._lens, self._names, self._predictor = lens, names, predictor
        self._sure_scores = sure_scores  # by kind, as the names are
        self._in_view: dict[int, _Thing] = {}  # by the number of their track
        self._out_of_view: dict[int, _Thing] = {}  # likewise, the longest gone first
        self._reviewed_s = -np.inf
        self._latches: dict[int, Latch] = {}  # by kind: two boxes on one thing are one approach
        # The head's pose at each review, for as long as its turns have been known without a break.
        self._pose = np.eye(3)
        self._poses: list[tuple[float, Floats]] = []

    def turn(self, after_from_before: Floats | None) -> None:
        """Take the head's turn since the last frame, or None if it is not known."""
        if after_from_before is None:
            self._poses.clear()
        else:
            self._pose = after_from_before @ self._pose

    def review(self, t: float, tracks: list[Track], sketch: Image) -> list[NextObjectEvent]:
        """Note the tracks in a small grey copy of the frame; return the new approaches."""
        if not tracks:
            self._follow([])
        if not tracks or t - self._reviewed_s < _REVIEW_S:
            return []
        self._reviewed_s = t
        self._poses = [(s, pose) for s, pose in self._poses if t - s < LAGS] + [(t, self._pose)]
        things, angles = self._follow(tracks), angles_of(boxes_of(tracks), self._lens)
        for thing, track, own in zip(things, tracks, angles, strict=True):
            thing.add(t, track, own, sketch)
        self._release_latches(t, np.array([track.kind for track in tracks]), angles)
        return self._announce(t, things)

    def scores(self) -> dict[int, float]:
        """Return the predictor's score for each track of the last review, by its number."""
        if not (things := list(self._in_view.values())):
            return {}
        next_scores, _ = self._score(things, self._histories(things))
        return dict(zip(self._in_view, next_scores.tolist(), strict=True))

    def _follow(self, tracks: list[Track]) -> list[_Thing]:
        """Return each track's thing. A new track takes over the last one of its kind to be lost."""
        known, self._in_view = self._out_of_view | self._in_view, {}
        continued = [known.pop(track.number, None) for track in tracks]
        for track, thing in zip(tracks, continued, strict=True):
            if thing is None:
                alike = [number for number, lost in known.items() if lost.kind == track.kind]
                thing = known.pop(alike[-1]) if alike else _Thing(track.kind)
            self._in_view[track.number] = thing
        self._out_of_view = dict(list(known.items())[-MAX_TRACKS:])
        return list(self._in_view.values())

    def _release_latches(self, t: float, kinds: Ints, angles: Floats) -> None:
        for kind in self._latches.keys() & kinds.tolist():
            if not self._latches[kind].holds(t, angles[kinds == kind]):
                del self._latches[kind]
                # To the predictor, a thing that was lately near is still in use.
                for thing in (self._in_view | self._out_of_view).values():
                    if thing.kind == kind:
                        thing.past = thing.past[-1:]

    def _announce(self, t: float, things: list[_Thing]) -> list[NextObjectEvent]:
        """Apply the tests of an approach, from the cheapest to the dearest."""
        passed = np.array(
            [
                x.kind not in self._latches and x.may_be_nearing(self._sure_scores[x.kind])
                for x in things
            ]
        )
        if not passed.any():
            return []
        histories = self._histories(things)
        passed &= is_approach(histories)
        if not passed.any():
            return []
        next_scores, due = self._score(things, histories)
        passed &= is_chosen(histories, next_scores, due)
        events, size = [], self._lens.image_size
        for row in sorted(np.flatnonzero(passed), key=lambda row: -next_scores[row]):
            thing = things[row]
            if (
                thing.kind not in self._latches
                and not is_carried(histories[row], self._turns(t))
                and thing.has_loomed(size[0])
            ):
                self._latches[thing.kind] = Latch(t, t)
                name, box = self._names[thing.kind], to_corner(thing.recent[-1].box, size)
                events.append(NextObjectEvent(round(t, 3), name, round(float(due[row]), 3), box))
        return events

    def _histories(self, things: list[_Thing]) -> Floats:
        # With their pasts laid end to end on one clock, and well apart, one resampling serves all.
        shifts_s = 2 * _KEPT_S * np.arange(len(things))
        rows = np.concatenate([thing.past for thing in things])
        times = rows[:, 0] + shifts_s.repeat([len(thing.past) for thing in things])
        return histories_at(times, rows[:, 1:], self._reviewed_s + shifts_s)

    def _score(self, things: list[_Thing], histories: Floats) -> tuple[Floats, Floats]:
        return self._predictor.scores(describe(histories), [self._names[x.kind] for x in things])

    def _turns(self, t: float) -> Floats:
        """Return the (GROWTH_S, 3, 3) turns of each second, latest first; NaN if unknown."""
        times = np.array([s for s, _ in self._poses])
        wanted = t - np.arange(GROWTH_S + 1)
        nearest = np.abs(times - wanted[:, None]).argmin(axis=1)
        poses = np.array([self._poses[index][1] for index in nearest])
        poses[np.abs(times[nearest] - wanted) > _REVIEW_S] = np.nan
        return poses[:-1] @ poses[1:].transpose(0, 2, 1)
