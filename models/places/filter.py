"""The live answer: the HMM's belief, held fast for as long as the wearer stays put."""

import math
from collections.abc import Sequence

import numpy as np

from hereabouts.models.arrays import Floats
from hereabouts.models.places import hmm

MOVING_ABOVE = 0.85
NAME_ABOVE, KEEP_ABOVE = 0.6, 0.4  # belief in a place
PLAIN_ABOVE, SURE_ABOVE = 0.8, 0.9
SETTLE_S = 5.0  # after a movement, looking around may still correct an answer that is not sure
# For Viterbi: this far into a stay, each frame speaks for the live answer, and this much.
HINDSIGHT_S, _HELD_NATS = 12.0, 3.0
GLANCE_S = 1.0  # without movement, a look this short at another place changes nothing
_TOLD_WRONGLY = 0.001  # so that no state is ever ruled out


class Filter:
    """Uses no future frame. `answer` and `belief` are by state, and the last is `elsewhere`."""

    def __init__(self, states: int, weights: Floats) -> None:
        self._weights, self.enters = weights, hmm.entering(states)
        self.belief, self._elsewhere = self.enters, states - 1
        self.answer: int | None = None
        self.unsettled = False  # another answer may be near, so the next frame is wanted soon
        self.last_s = self._moved_s = self._answered_s = -math.inf
        self._surest = 0.0  # the most that the answer has been believed since the last movement
        self._rival: tuple[int, float] | None = None  # in plain sight, and since when

    def update(self, t: float, odds: Floats, moving: float) -> hmm.Observation:
        """Take a frame's log-odds and the chance of movement; return what Viterbi needs of it."""
        elapsed_s, self.last_s = t - self.last_s, t
        if moving > MOVING_ABOVE or self.answer is None:
            self._moved_s, self._surest = t, 0.0
        leaves = float(hmm.leaving(elapsed_s, moving, self._weights))
        seen = hmm.Observation(leaves, hmm.counts_for(elapsed_s) * odds)
        expected = hmm.predicted(self.belief, leaves, self.enters)
        self.belief = hmm.corrected(expected, seen.log_likelihoods)

        # A place is held if it is sure, or is where the wearer arrived. `elsewhere` may be doubt.
        arrived = self._answered_s < self._moved_s + SETTLE_S <= t
        staying = self.answer != self._elsewhere and (arrived or self._surest > SURE_ABOVE)
        best = int(self.belief[: self._elsewhere or None].argmax())
        answer = self._kept(t, best, odds) if staying else self._chosen(best)
        if answer != self.answer:
            self.answer, self._answered_s, self._surest = answer, t, 0.0
        self._surest = max(self._surest, float(self.belief[answer]))
        self._rival = self._rival if staying else None
        self.unsettled = bool(self._rival if staying else answer != self.belief.argmax())
        if t - self._moved_s < HINDSIGHT_S or self.unsettled:
            return seen
        return hmm.Observation(leaves, _HELD_NATS * (np.arange(len(odds)) == answer))

    def settle(self, t: float, state: int) -> None:
        """Take the wearer's word for where they are, and hold it as any sure answer is held."""
        self.belief = hmm.predicted(np.eye(len(self.enters))[state], _TOLD_WRONGLY, self.enters)
        self.answer, self._answered_s, self._surest = state, t, 1.0
        self._rival, self.unsettled = None, False

    def restate(self, moved_to: Sequence[int | None], states: int) -> None:
        """Go on among other states. `moved_to` says where each of the present ones is, if kept."""
        self.enters, self._elsewhere = hmm.entering(states), states - 1
        targets = [self._elsewhere if state is None else state for state in moved_to]
        belief = np.bincount(targets, self.belief, states)
        self.belief, self._rival = hmm.predicted(belief, _TOLD_WRONGLY, self.enters), None
        self.answer = None if self.answer is None else targets[self.answer]

    def _chosen(self, best: int) -> int:
        """Unsure means `elsewhere`, never a guess."""
        if self.belief[best] > NAME_ABOVE:
            return best
        if self.answer is None or self.belief[self.answer] < KEEP_ABOVE:
            return self._elsewhere
        return self.answer

    def _kept(self, t: float, best: int, odds: Floats) -> int:
        """To leave a place one has to move, so only a plain sight of another changes the answer.

        Each frame must show it by itself, and it must be sure, or surer than the answer ever was.
        """
        assert self.answer is not None
        plain = hmm.corrected(np.ones_like(odds), odds)[best] > PLAIN_ABOVE
        if best == self.answer or not plain or self.belief[best] <= min(self._surest, SURE_ABOVE):
            self._rival = None
        elif self._rival is None or self._rival[0] != best:
            self._rival = best, t
        elif t - self._rival[1] >= GLANCE_S:
            return best
        return self.answer
