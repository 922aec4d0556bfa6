"""Replay the announcing rule over flagged tracks, and count its hits and false events."""

from dataclasses import dataclass

import numpy as np

from hereabouts.export.predictor.samples import HORIZON_S, Samples
from hereabouts.models.arrays import Floats
from hereabouts.models.objects.approach import Latch, is_approach, is_chosen


@dataclass(frozen=True)
class EventCounts:
    uses: int  # times that an object seen passive for a second was then used
    foretold: int  # of those, with an event in the `HORIZON_S` before
    right: int  # events on a passive object that was in use within `HORIZON_S`
    late: int  # events on an object already in use
    false: int  # the other events


def replay(samples: Samples, next_scores: Floats, due: Floats, threshold: float) -> list[int]:
    """Return the rows that are announced."""
    nearing, seconds = is_approach(samples.history), np.floor(samples.t + 1e-6)
    order = np.lexsort((-next_scores, seconds, samples.recording))
    latches: dict[tuple[int, str], Latch] = {}
    fired = []
    for rows in np.split(order, np.flatnonzero(np.diff(seconds[order])) + 1):
        t, person, names = seconds[rows[0]], samples.recording[rows[0]], samples.name[rows]
        for name in set(names):
            latch = latches.get((person, name))
            if latch and not latch.holds(t, samples.history[rows[names == name], 0]):
                del latches[person, name]
        if nearing[rows].any():
            chosen = is_chosen(samples.history[rows], next_scores[rows], due[rows], threshold)
            for row in rows[chosen & nearing[rows]]:
                if (person, samples.name[row]) not in latches:
                    latches[person, samples.name[row]] = Latch(t, t)
                    fired.append(row)
    return fired


def count_events(samples: Samples, fired: list[int]) -> EventCounts:
    events, uses = samples[np.array(fired, int)], samples[samples.next]
    ahead_s = uses.t - events.t[:, None]
    before = (uses.track == events.track[:, None]) & (ahead_s > -1e-6) & (ahead_s < HORIZON_S - 0.5)
    foretold, right, late = before[events.due].any(0).sum(), events.due.sum(), events.active.sum()
    return EventCounts(len(uses.t), foretold, right, late, len(fired) - right - late)
