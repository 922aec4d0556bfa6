"""Replay the announcing rule over flagged tracks, and count its hits and false events."""

from dataclasses import dataclass

import numpy as np

from hereabouts.export.predictor.samples import Samples
from hereabouts.models.arrays import Floats
from hereabouts.models.objects.approach import THRESHOLD, Latch, is_approach

HORIZON_S = 5.0


@dataclass(frozen=True)
class EventCounts:
    uses: int  # times that an object seen passive for a second was then used
    foretold: int  # of those, with an event in the `HORIZON_S` before
    right: int  # events on a passive object that was in use within `HORIZON_S`
    late: int  # events on an object already in use
    false: int  # the other events


def count_events(
    samples: Samples, scores: Floats, in_use: Floats, threshold: float = THRESHOLD
) -> EventCounts:
    ready = is_approach(samples.history)
    foretold = right = late = false = 0
    for track in np.unique(samples.track[ready]):
        rows, latch, fired = np.flatnonzero(samples.track == track), Latch(), []
        for row in rows:
            t, view = samples.t[row], samples.history[row, 0]
            latch.see(t, view)
            if ready[row] and latch.fires(t, view, scores[row], in_use[row], threshold):
                fired.append(row)
        ahead_s = samples.t[rows] - samples.t[fired, None]
        soon = (ahead_s > -1e-6) & (ahead_s < HORIZON_S + 1e-6) & ~samples.active[fired, None]
        came_true = (soon & samples.active[rows]).any(axis=1)
        foretold += int((soon & (ahead_s < HORIZON_S - 0.5) & samples.next[rows]).any(axis=0).sum())
        right += int(came_true.sum())
        late += int(samples.active[fired].sum())
        false += int((~came_true & ~samples.active[fired]).sum())
    return EventCounts(int(samples.next.sum()), foretold, right, late, false)
