"""The likeliest run of places through a whole recording, which may use the future."""

import math
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.hmm import Observation


@dataclass(frozen=True, eq=False, repr=False)
class _Visit:
    start_s: float
    state: int
    before: "_Visit | None"


class Viterbi:
    """Each state keeps its best path as a chain of visits, so memory grows only with changes."""

    def __init__(self, enters: Floats) -> None:
        """`enters` is the chance of each state at the start, and for someone who has left one."""
        self._enters, self._scores = enters, np.log(enters)
        self._since_s = np.zeros(len(enters))  # when the best path to each state entered it
        self._before = np.full(len(enters), None, object)  # and the visit that it came from
        self.last_s = -math.inf

    def update(self, t: float, seen: Observation) -> None:
        if math.isinf(self.last_s):
            self._since_s[:] = t
        elif seen.leaving:
            arriving = seen.leaving * self._enters
            entering = self._scores.max() + np.log(arriving)
            staying = self._scores + np.log(1 - seen.leaving + arriving)
            enters = staying < entering
            self._before[enters] = self._best()
            self._since_s[enters], self._scores = t, np.maximum(staying, entering)
        self._scores = self._scores + seen.log_likelihoods
        self.last_s = t

    def path(self) -> list[tuple[float, int]]:
        """Return (start time, state) for each visit so far."""
        visits, visit = [], None if math.isinf(self.last_s) else self._best()
        while visit:
            visits.append((visit.start_s, visit.state))
            visit = visit.before
        return visits[::-1]

    def _best(self) -> _Visit:
        state = int(self._scores.argmax())
        return _Visit(float(self._since_s[state]), state, self._before[state])
