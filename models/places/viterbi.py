"""The likeliest run of places through a whole recording, which may use the future."""

import math
from dataclasses import dataclass

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places.hmm import LOYALTY_NATS_PER_S, Filter, counts_for_s, transition

# Capped so, a glance cannot earn the price of going to a place and back.
MOST_NATS_PER_S = 6.0


@dataclass(frozen=True, eq=False, repr=False)
class _Visit:
    start_s: float
    state: int
    before: "_Visit | None"


class Viterbi:
    """Each state keeps its best path as a chain of visits, so memory grows only with changes."""

    def __init__(self, states: int, loyalty: float = LOYALTY_NATS_PER_S) -> None:
        self._live = Filter(states, loyalty)  # tells which place there is to be loyal to
        self._scores = np.zeros(states)
        self._since_s = np.zeros(states)  # when the best path to each state entered it
        self._before = np.full(states, None, object)  # and the visit that it came from
        self.last_s = -math.inf

    def update(self, t: float, evidence: Floats) -> None:
        """Take log-likelihoods for each second, of a frame captured at `t`."""
        elapsed_s, self.last_s = t - self.last_s, t
        if math.isinf(elapsed_s):
            self._since_s[:] = t
        else:
            stay, move = transition(elapsed_s, len(self._scores))
            entering = self._scores.max() + math.log(move / stay)
            enters = self._scores < entering
            self._before[enters] = self._best()
            self._since_s[enters], self._scores[enters] = t, entering
        self._live.update(t, evidence)
        evidence = self._live.loyal(evidence)
        capped = np.maximum(evidence - evidence.max(), -MOST_NATS_PER_S)
        self._scores += capped * counts_for_s(elapsed_s)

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
