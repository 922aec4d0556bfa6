"""The hidden Markov model over places, in seconds, and its live filter."""

import math

import numpy as np

from hereabouts.models.arrays import Floats

MEAN_STAY_S = 60.0
GLANCE_S = 1.0  # a look this short changes nothing
FORGET_AFTER_S = 2.5  # with no evidence
SWITCH_BELOW = 0.18  # belief in the present answer
FIRST_ANSWER_ABOVE = 0.9
# People look down at a plate or a phone, so keeping a place takes less than entering it.
LOYALTY_NATS_PER_S = 4.5


def transition(elapsed_s: float, states: int) -> tuple[float, float]:
    """Return the chances of being in the same state, and in any one other, after some time."""
    move = -math.expm1(-elapsed_s / MEAN_STAY_S) / states
    return 1 - (states - 1) * move, move


def counts_for_s(elapsed_s: float) -> float:
    """Neighbouring frames repeat each other, so each counts for the time it covers."""
    return 0.5 if math.isinf(elapsed_s) else min(elapsed_s, 1.0)


class Filter:
    """Gives an answer from the evidence so far; it looks at no future frame.

    The last state is `elsewhere`.
    """

    def __init__(self, states: int, loyalty: float = LOYALTY_NATS_PER_S) -> None:
        self._states, self._loyalty = states, loyalty
        self.reset()

    def reset(self) -> None:
        self.belief: Floats = np.full(self._states, 1 / self._states)
        self.answer: int | None = None
        self.last_s = -math.inf
        self._doubted_s: float | None = None  # since when every frame has gone against the answer

    @property
    def unsettled(self) -> bool:
        return self._doubted_s is not None

    def loyal(self, evidence: Floats) -> Floats:
        """Return the evidence with less for `elsewhere`, if the answer is still the best place."""
        if self.answer != evidence[:-1].argmax():
            return evidence
        return np.append(evidence[:-1], evidence[-1] - self._loyalty)

    def update(self, t: float, evidence: Floats) -> None:
        """Take log-likelihoods for each second, of a frame captured at `t`."""
        elapsed_s, self.last_s = t - self.last_s, t
        evidence = self.loyal(evidence)
        stay, move = transition(elapsed_s, self._states)
        weights = np.exp((evidence - evidence.max()) * counts_for_s(elapsed_s))
        weights = weights * (move + (stay - move) * self.belief)
        self.belief = weights / weights.sum()
        best, answer = int(self.belief.argmax()), self.answer
        if answer is not None and evidence[answer] >= evidence.max():
            self._doubted_s = None
            return
        if self._doubted_s is None:
            self._doubted_s = t
        # The allowance is for a camera whose frames come a little early.
        lasted = t - self._doubted_s >= GLANCE_S - 0.05 * min(elapsed_s, 1.0)
        lasted |= FORGET_AFTER_S < elapsed_s < math.inf  # photos this sparse each stand alone
        if answer is None:
            switch = lasted or self.belief[best] > FIRST_ANSWER_ABOVE
        else:
            leads = evidence[best] > evidence[answer] and self.belief[answer] < SWITCH_BELOW
            switch = lasted and leads
        if switch:
            self.answer, self._doubted_s = best, None
